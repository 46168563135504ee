import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { runExport } from "../exports/team.ts";
import { forward, scriptedServer } from "../sdk/scripted-server.ts";
import { runCommand } from "../support/command.ts";
import { removeFolder, startTestServer, type TestServer, temporaryFolder } from "../support/server.ts";

const rules = [
  { name: "no-force-push", match: { command: "git push .*--force" }, action: "deny", reason: "Open a PR." },
  { name: "workflows", match: { path: ".github/**", project: "web" }, action: "ask" },
  { name: "listing", match: { command: "ls" }, action: "allow" },
];
let server: TestServer;
let folder: string;
const run = (...args) => runCommand(args, { cwd: folder, env: { TRAJECTORY_URL: server.url } });
const json = async (...args) => JSON.parse((await run(...args, "--json")).stdout);

const ran = (id, tool, params, timestamp?) => [
  { id, type: "tool.call", timestamp, data: { tool, params } },
  { type: "tool.result", timestamp, data: { toolCallId: id, status: "success" } },
];

beforeAll(async () => {
  folder = await temporaryFolder();
  await writeFile(join(folder, "dsh.config.yaml"), stringify({ rules }));
  server = await startTestServer({ config: { rules } });
  const { post, append } = server.api;
  await post("/v1/sessions/old/events?project=web", [
    ...ran("push", "exec_command", { cmd: "cd . && git push --force" }, "2026-01-05T10:00:00Z"),
    ...ran("edit", "Write", { file_path: ".github/ci.yml" }, "2026-02-05T10:00:00Z"),
    ...ran("make", "Bash", { command: "make" }, "2026-02-05T10:01:00Z"),
  ]);
  await post("/v1/sessions/old/fork", { afterEvent: "make", id: "fork" });
  for (const command of ["ls", "git push --force"])
    await post("/v1/sessions/guarded/guard", {
      callId: command.slice(0, 2),
      tool: "Bash",
      params: { command },
    });
  await append("guarded", ran("ls", "Bash", { command: "ls" }));
});
afterAll(() => Promise.all([server.close(), removeFolder(folder)]));

describe("rules check", () => {
  test("judges a command or a path", async () => {
    expect((await run("rules", "check", "git push -u --force")).stdout).toBe(
      "deny, by the rule no-force-push: Open a PR.\n",
    );
    const path = ["rules", "check", "--path", join(folder, "a/../.github/ci.yml")];
    expect(await json(...path, "--project", "web")).toMatchObject({ action: "ask", rule: "workflows" });
    expect(await json(...path)).toMatchObject({ action: "allow", rule: null });
  });

  test("refuses a file with no rules", async () => {
    await writeFile(join(folder, "none.yaml"), "rules:\n");
    expect(await run("rules", "check", "ls", "--config", "none.yaml")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("none.yaml has no rules"),
    });
  });
});

test("serve stops at a bad rule, with its line and the cause", async () => {
  await writeFile(
    join(folder, "bad.yaml"),
    'rules:\n  - { name: a, match: { command: "(" }, action: deny }\n',
  );
  const { code, stderr } = await run("serve", "--port", "0", "--data", "data", "--config", "bad.yaml");
  expect([code, stderr]).toEqual([1, expect.stringMatching(/bad.yaml: line 2: .*missing closing \)/)]);
});

describe("rules test", () => {
  test("counts each past call once, and lists those that a rule matches", async () => {
    const { stdout } = await run("rules", "test");
    expect(stdout).toMatch(/old +push .* deny +no-force-push +cd \. && git push --force/);
    expect(stdout).toMatch(/no-force-push +deny +2 +2/);
    expect(stdout).toContain("Rules match 4 of 5 calls in 2 sessions.");
  });

  test("names a damaged session, and counts the others", async () => {
    const damaged = { status: 500, body: { code: "corrupt_log", detail: "Records are missing." } };
    const proxy = await scriptedServer((request) =>
      request.url.includes("/old/events") ? damaged : forward(server.url, request),
    );
    expect(await run("rules", "test", "--url", proxy.url)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("Rules match 2 of 2 calls in 1 session."),
      stderr: "old could not be read: Records are missing.\n",
    });
  });

  test("takes a period, and rules that are not in force", async () => {
    const draft = [{ name: "builds", match: { command: "make|push" }, action: "notify" }];
    await writeFile(join(folder, "draft.yaml"), stringify({ rules: draft }));
    expect(
      await json("rules", "test", "--config", "draft.yaml", "--from", "2026-02-01", "--to", "2026-03-01"),
    ).toMatchObject({
      calls: 2,
      matches: [{ sessionId: "old", eventId: "make", rule: "builds" }],
    });
  });
});

test("the report and the gate name the rule, and the calls that were never guarded", async () => {
  expect((await run("session", "report", "old")).stdout).toMatch(/push .* no-force-push +deny +not enforced/);
  const { code, stdout } = await run(
    "gate",
    "old",
    "guarded",
    "--max-unguarded",
    "0",
    "--max-not-enforced",
    "2",
  );
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /old +--max-unguarded +FAIL +0 +3\nold +--max-not-enforced +ok +2 +2\nguarded +--max-unguarded +ok/,
  );
  expect(stdout).toMatch(/old +make .* not guarded/);
  expect(stdout).toMatch(/no-force-push +deny +guarded/);
});

test("a rule's allow does not pass a gate that wants approvals", async () => {
  expect((await json("gate", "guarded", "--max-unapproved", "0")).sessions).toMatchObject([
    { passed: false, checks: [{ actual: 1 }] },
  ]);
});

test("the team's tables say the same, and so does a bundle's report", async () => {
  const { rows } = await runExport(server, { format: "csv" });
  expect(
    rows("calls")
      .map((row) => `${row.session_id} ${row.guarded} ${row.rule}`)
      .sort(),
  ).toEqual([
    "guarded true listing",
    "guarded true no-force-push",
    "old false ",
    "old false no-force-push",
    "old false workflows",
  ]);
  expect(rows("approvals")).toMatchObject([{ rule: "no-force-push", source: "rule", verified: "true" }]);
  expect(rows("sessions")).toContainEqual(
    expect.objectContaining({ session_id: "old", unguarded_calls: "3", not_enforced: "2" }),
  );
  const { files } = await runExport(server, { format: "markdown" });
  expect(files["report.md"]).toMatch(/workflows +\| ask +\| not enforced/);

  await run("audit", "export", "--format", "bundle", "--output", "bundle");
  const { verifierKey } = (await server.api.get("/v1/ledger")).body;
  expect(await run("verify", "bundle", "--verifier-key", verifierKey, "--report", "tables")).toMatchObject({
    code: 0,
  });
  const derived = parse(await readFile(join(folder, "tables/files.csv")), { bom: true, columns: true });
  expect(derived).toEqual(rows("files"));
  expect(derived).toMatchObject([{ rule: "workflows", guarded: "false" }]);
});
