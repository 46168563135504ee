import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { dayMs, hourMs, limits } from "@trajectory/core";
import { parse } from "csv-parse/sync";
import { afterEach, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { messages } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import { type Deployment, startDeployment } from "./deployment.ts";

let d: Deployment;

beforeEach(async () => {
  d = await startDeployment();
});
afterEach(() => d.close());

const run = (...args: string[]) => runCommand(args, { cwd: d.data, env: { TRAJECTORY_URL: d.url } });
const exportTo = (output: string, format: string, ...period: (string | number)[]) =>
  run("audit", "export", "--format", format, "--output", output, ...period.map(String));

async function verify(...args: string[]) {
  const { code, stdout } = await run("verify", ...args, "--json", "--verifier-key", String(await d.key()));
  return { code, ...JSON.parse(stdout) };
}

async function rowsIn(path: string) {
  const rows = parse(await readFile(join(d.data, path)), { bom: true, columns: true });
  return rows.sort((a, b) => a.session_id.localeCompare(b.session_id) || a.seq - b.seq);
}

function lower<Limits>(limits: Limits, name: keyof Limits, value: number) {
  const before = limits[name];
  Object.assign(limits, { [name]: value });
  onTestFinished(() => void Object.assign(limits, { [name]: before }));
}

const edit = (name: string) => ({ tool: "file_edit", params: { path: `${name}.md` } });
const call = (name: string) => ({ id: `call-${name}`, type: "tool.call", data: edit(name) });
const ask = (name: string) => ({ id: `ask-${name}`, type: "tool.approval.requested", data: edit(name) });
const result = (name: string, status = "success") => ({
  type: "tool.result",
  data: { toolCallId: `call-${name}`, status },
});
const decide = (name: string, decision: string) => ({
  type: "tool.approval.resolved",
  data: { approvalId: `ask-${name}`, decision },
});

describe("a session that cannot be sealed", () => {
  /** Adds a commit whose records do not lead to its hash. */
  async function damage(id: string) {
    await d.write(id, 1);
    await d.stream.settled();
    const head = await d.runtime.log.open(id);
    await d.backends.commitEraser.delete(id, head.first);
    await d.backends.commits.put({ ...head, hash: "0".repeat(64) });
  }

  it("is named by the export and by verify, and both fail", async () => {
    for (const id of ["sound", "sealed-once"]) await d.write(id, 2);
    await d.seal();
    for (const id of ["sealed-once", "never-sealed"]) await damage(id);
    expect(await exportTo("bundle", "bundle")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("2 sessions could not be sealed"),
    });
    expect(await verify("bundle")).toMatchObject({
      code: 1,
      problems: [
        { code: "session_unsealable", sessionId: "never-sealed" },
        { code: "session_unsealable", sessionId: "sealed-once" },
      ],
    });
  });

  it("is counted when there are too many to name", async () => {
    lower(limits, "unsealableSessionsListedMax", 1);
    for (const id of ["a", "b", "c"]) await damage(id);
    expect((await exportTo("bundle", "bundle")).stderr).toContain("3 sessions could not be sealed");
    expect((await verify("bundle")).problems).toMatchObject([
      { sessionId: expect.any(String) },
      { message: expect.stringContaining("2 further sessions") },
    ]);
  });

  it("fails the bundles of its own period, and no others", async () => {
    const nextHour = () => {
      d.clock.advance(hourMs);
      return d.clock.now() - hourMs / 2;
    };
    await d.write("sealed-once", 1);
    await d.seal();
    const start = nextHour();
    for (const id of ["sealed-once", "never-sealed"]) await damage(id);
    const end = nextHour();
    const codeOf = async (output: string, ...period: (string | number)[]) =>
      (await exportTo(output, "bundle", "--by", "received", ...period)).code;
    expect([
      await codeOf("before", "--to", start),
      await codeOf("during", "--from", start, "--to", end),
      await codeOf("after", "--from", end),
    ]).toEqual([0, 1, 0]);
  });
});

describe("the report on a fork", () => {
  async function fork(parent: string, afterEvent: string, id: string, events: object[]) {
    expect((await d.api.post(`/v1/sessions/${parent}/fork`, { afterEvent, id })).status).toBe(201);
    await d.api.append(id, events);
  }

  it("joins its results and decisions to what it inherited, as the csv export does", async () => {
    await d.api.append("parent", [ask("a"), decide("a", "denied"), call("a"), ask("b"), call("c")]);
    await d.api.append("parent", [result("c", "error"), ...messages("m", 1), result("a", "error")]);
    await fork("parent", "call-a", "child", [call("d"), result("a")]);
    await fork("parent", "m1", "decider", [decide("b", "allowed"), call("b"), result("b"), result("c")]);
    await fork("child", "call-d", "grandchild", [result("a"), result("d")]);
    await fork("child", "call-a", "sibling", [result("a")]);
    // A fork may be sealed before its parent.
    await d.seal({ sessions: ["grandchild"] });
    for (const format of ["bundle", "csv"]) await exportTo(format, format);

    const verdict = await verify("bundle", "--report", "tables");
    expect(verdict).toMatchObject({ code: 0, notProven: [expect.stringContaining("other times")] });
    expect(await rowsIn("tables/files.csv")).toContainEqual(
      expect.objectContaining({ session_id: "grandchild", path: "a.md", ran_despite_denial: "true" }),
    );
    for (const table of ["approvals.csv", "files.csv"])
      expect(await rowsIn(`tables/${table}`)).toEqual(await rowsIn(`csv/${table}`));
  });

  it("follows the restores that it inherited", async () => {
    await d.api.append("parent", [ask("a"), call("a"), decide("a", "allowed")]);
    await d.api.append("parent", { id: "back", type: "session.restored", data: { toEvent: "call-a" } });
    await fork("parent", "back", "child", [result("a")]);
    await exportTo("bundle", "bundle");
    await verify("bundle", "--report", "tables");
    expect((await rowsIn("tables/files.csv"))[0]).toMatchObject({ session_id: "child", approval: "none" });
  });

  it("counts those whose call or request is too far back, or was sealed before the period", async () => {
    await d.api.append("old", [ask("a"), call("a")]);
    await d.seal();
    d.clock.advance(hourMs);
    const from = d.clock.now();
    await fork("old", "call-a", "of-old", [decide("a", "allowed"), result("a")]);
    const far = limits.reportInheritedEventsMax;
    await d.api.append("denied", [ask("x"), decide("x", "denied"), ...messages("m", 500)]);
    await fork("denied", "m500", "of-denied", [call("x"), result("x")]);
    await d.api.append("long", [call("far"), call("near"), ...messages("m", far - 1)]);
    await fork("long", `m${far - 1}`, "of-long", [result("far"), result("near")]);
    await exportTo("bundle", "bundle", "--from", from);

    expect((await verify("bundle", "--report", "tables")).notProven.slice(1)).toEqual([
      expect.stringMatching(/could not be joined .*: 2 results and 1 decision\./),
      expect.stringContaining("may be missing from 2 rows of files.csv"),
    ]);
    const modified = (await rowsIn("tables/files.csv")).filter(({ effect }) => effect === "modified");
    expect(modified).toMatchObject([{ path: "x.md" }, { session_id: "of-long", path: "near.md" }]);
  });
});

it("the report counts the rows that were sealed in its period and are dated outside it", async () => {
  const [from, to] = [d.clock.now() - dayMs, d.clock.now() + dayMs];
  const dated = (name: string, timestamp: number) =>
    [call(name), result(name)].map((event) => ({ ...event, timestamp }));
  await d.api.append("s", [...dated("a", from - 1), ...dated("b", from - 1), ...dated("inside", from)]);
  await d.api.append("s", dated("ahead", to));
  await d.seal();
  d.clock.advance(2 * dayMs);
  await d.api.append("s", dated("next", d.clock.now()));
  await exportTo("bundle", "bundle", "--from", from, "--to", to);

  const { code, notProven } = await verify("bundle", "--report", "tables");
  expect({ code, notProven: notProven.slice(1) }).toEqual({
    code: 0,
    notProven: [
      expect.stringContaining("2 rows sealed in the period but dated before it"),
      expect.stringContaining("1 row sealed in the period but dated after it"),
    ],
  });
  expect(await rowsIn("tables/files.csv")).toMatchObject([{ path: "inside.md" }]);
});
