import { limits } from "@trajectory/core";
import { chunkSizes, sessionShardLimits } from "@trajectory/core/exports";
import MarkdownIt from "markdown-it";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { message } from "../support/api.ts";
import { startTestServer, type TestServer } from "../support/server.ts";
import { approval, edit, march, recordTeam, runExport } from "./team.ts";

let server: TestServer;
const realLimits = [limits, chunkSizes, sessionShardLimits].map((table) => [table, { ...table }]);
beforeAll(async () => {
  server = await startTestServer();
  await recordTeam(server);
  await server.api.finish(await server.api.post("/v1/archive", { olderThanMs: 0 }));
  await server.api.append("ops-1", { ...message("later"), timestamp: march(20) });
});
afterEach(() => {
  for (const [table, real] of realLimits) Object.assign(table, real);
});
afterAll(() => server.close());

const idsIn = async (filter: object) =>
  JSON.parse((await runExport(server, { format: "json", ...filter })).files["events.json"]).map(
    ({ id }) => id,
  );

it("as csv has four tables, each with one byte-order mark, also when it is made of many shards", async () => {
  const whole = await runExport(server, { format: "csv" });
  sessionShardLimits.sessionsMax = 1;
  Object.assign(chunkSizes, { writeBytes: 100, readBytes: 33 });
  const { files, rows, view } = await runExport(server, { format: "csv" });
  expect(Object.keys(files)).toEqual([
    "events.csv",
    "approvals.csv",
    "files.csv",
    "sessions.csv",
    "manifest.sig",
    "manifest.json",
  ]);
  for (const name of Object.keys(files).slice(0, 4))
    expect([files[name], files[name].match(/\ufeff/g).length]).toEqual([whole.files[name], 1]);

  expect(rows("events").find(({ id }) => id === "task")).toMatchObject({
    project: "web",
    text: `'=cmd|"ação", 測試\nsecond line`,
  });
  expect(
    rows("approvals")
      .map((row) => `${row.decided_by} ${row.decision}`)
      .sort(),
  ).toEqual(["allow-list allowed", "ana allowed", "ana denied"]);
  expect(
    rows("files")
      .map((row) => `${row.path} ${row.effect} ${row.approval}`)
      .sort(),
  ).toEqual(["a|b.md modified allowed", "deploy.yml modified allowed"]);
  expect(rows("sessions").find((row) => row.session_id === "web-1")).toMatchObject({
    events: "9",
    approvals_denied: "1",
    input_tokens: "1000",
  });
  expect(JSON.parse(files["manifest.json"]).counts).toEqual(view.counts);
  expect(view.counts).toMatchObject({
    sessions: 2,
    events: rows("events").length,
    approvals: 3,
    file_changes: 2,
  });
});

it("splits a huge session between workers, and goes on in a second file, with the same rows", async () => {
  const whole = await runExport(server, { format: "csv" });
  await server.api.runJob("seal");
  Object.assign(limits, { exportSessionBytesMax: 500, exportFileBytesMax: 1000 });
  const { files, rows, view } = await runExport(server, { format: "csv" });
  const volumes = Object.keys(files).filter((path) => path.startsWith("events"));
  expect(volumes).toContain("events-2.csv");
  expect(volumes.flatMap((path) => rows(path.slice(0, -4)))).toEqual(whole.rows("events"));
  expect(view.counts).toEqual(whole.view.counts);
});

describe("filters", () => {
  it.each([
    [{ from: "2 March 2026", to: "2026/03/03" }, ["ask-again", "ask-again-decided", "reply"]],
    [{ from: "2026-03-20 13:00+01:00", to: "2026-03-20T12:00:01Z" }, ["later"]],
    [{ to: "2026-04", by: "received" }, []],
    [{ project: "ops", type: "error.occurred,user.message" }, ["oops", "later"]],
    [{ q: "AÇÃO" }, ["task"]],
    [{ actor: "key:nobody" }, []],
  ])("by %j", async (filter, ids) => expect(await idsIn(filter)).toEqual(ids));

  it.each([
    [{ format: "csv", from: "01/02/2026" }, /day or the month first.*2026-02-01 or 2026-01-02/],
    [{ format: "csv", from: "2026-03-01", to: "2026-03-01" }, /period is empty/],
    [{ format: "bundle", project: "web" }, /no filter but its period/],
  ])("refuse %j", async (request, detail) => {
    expect((await server.api.post("/v1/exports", request)).body).toMatchObject({
      status: 400,
      detail: expect.stringMatching(detail),
    });
  });
});

it("as markdown answers the auditor's questions, and agents' text stays text", async () => {
  const page = new MarkdownIt({ html: true })
    .render((await runExport(server, { format: "markdown" })).files["report.md"])
    .replaceAll("\n", "");
  const sections = Object.fromEntries(
    page
      .split("<h2>")
      .slice(1)
      .map((section) => section.split("</h2>")),
  );
  expect(Object.keys(sections)).toEqual([
    "Totals",
    "Approvals by person",
    "Approvals by rule",
    "Denials",
    "Risky calls with no approval",
    "Files changed",
    "Errors",
    "Tokens",
  ]);
  expect(sections.Totals).toContain("<td>Input tokens</td><td>2,000</td>");
  expect(sections["Approvals by person"]).toContain(
    "<td>ana</td><td>claimed by the agent</td><td>1</td><td>1</td>",
  );
  expect(sections["Approvals by rule"]).toContain("allow-list");
  expect(sections["Risky calls with no approval"]).toContain("make deploy");
  expect(sections["Files changed"]).toContain("<td>a|b.md</td><td>1</td>");
  expect(sections.Errors).toContain("&lt;b&gt;timed out");
});

it("counts what forks inherited once, as the statistics do", async () => {
  const { api } = server;
  await api.post("/v1/sessions/parent/events?project=forked", [
    ...approval("ask", "a.ts", march(9), { decision: "allowed" }),
    ...edit("first", "a.ts", march(9)),
  ]);
  for (const id of ["f1", "f2", "f3"])
    await api.post("/v1/sessions/parent/fork", { afterEvent: "first-done", id });
  await api.append("f2", edit("second", "b.ts", march(10)));
  const { rows, view } = await runExport(server, { format: "csv", project: "forked" });
  expect([
    rows("approvals").length,
    rows("files")
      .map((row) => `${row.session_id} ${row.path}`)
      .sort(),
  ]).toEqual([1, ["f2 b.ts", "parent a.ts"]]);
  expect(view.counts).toMatchObject({ sessions: 4, events: 10, tool_calls: 2 });
  const { cache_write_tokens, cost_usd, unpriced_tokens, ...counts } = (
    await api.get("/v1/stats?project=forked")
  ).body.totals;
  expect(view.counts).toMatchObject(counts);
});

it("has statistics by day, project and actor", async () => {
  const { body } = await server.api.get("/v1/stats?from=2026-03-02&to=2026-03-04");
  expect(body.days).toMatchObject([
    { day: "2026-03-02", sessions: 0, approvals_denied: 1, output_tokens: 50 },
    { day: "2026-03-03", sessions: 1, tool_calls: 2, errors: 1 },
  ]);
  expect(body).toMatchObject({
    projects: [{ project: "ops" }, { project: "web" }],
    actors: [{ actor: "local", events: 10 }],
  });
});
