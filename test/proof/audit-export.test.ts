import { existsSync } from "node:fs";
import { appendFile, cp, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, expect, it } from "vitest";
import { runCommand } from "../support/command.ts";
import { removeFolder, temporaryFolder } from "../support/server.ts";
import { type Deployment, startDeployment } from "./deployment.ts";

let d: Deployment;
let work: string;
let key: string;

const run = (...args: string[]) =>
  runCommand(args, { cwd: work, env: { TRAJECTORY_URL: d.url, TRAJECTORY_VERIFIER_KEY: key } });

async function rowsIn(path: string) {
  const rows = parse(await readFile(join(work, path)), { bom: true, columns: true });
  return rows.sort((a, b) => a.session_id.localeCompare(b.session_id) || a.seq - b.seq);
}

function edit(name: string, timestamp: string, tool = "file_edit") {
  const params = { path: `${name}.md` };
  return [
    { id: `ask-${name}`, type: "tool.approval.requested", data: { tool, params } },
    {
      type: "tool.approval.resolved",
      data: { approvalId: `ask-${name}`, decision: "allowed", decidedBy: "=ana" },
    },
    { id: `call-${name}`, type: "tool.call", data: { tool, params } },
    { id: `done-${name}`, type: "tool.result", data: { toolCallId: `call-${name}`, status: "success" } },
  ].map((event) => ({ ...event, timestamp }));
}

const bash = (command: string) => ({ tool: "bash", params: { command } });
const commands = [
  { id: "test", type: "tool.call", data: bash("npm test") },
  { type: "tool.result", data: { toolCallId: "test", status: "error" } },
  { id: "ask", type: "tool.approval.requested", data: bash("=rm -r build") },
  { type: "tool.approval.resolved", data: { approvalId: "ask", decision: "denied", decidedBy: "ana" } },
  { id: "rm", type: "tool.call", data: bash("=rm -r build") },
  { type: "tool.result", data: { toolCallId: "rm", status: "success" } },
  { type: "tool.call", data: bash("sleep 9") },
];

beforeAll(async () => {
  work = await temporaryFolder();
  d = await startDeployment({
    config: {
      report: { writing_tools: [{ tool: "publish" }] },
      rules: [{ name: "no-sleep", match: { command: "^sleep" }, action: "deny" }],
    },
  });
  key = String(await d.key());
  await d.api.append("parent", [
    ...edit("early", "2024-12-31T23:00:00Z"),
    ...edit("kept", "2025-01-05T10:00:00Z"),
  ]);
  const undone = edit("undone", "2025-01-06T10:00:00Z", "publish");
  await d.api.append("parent", undone.slice(0, 1));
  await d.seal();
  await d.api.append("parent", undone.slice(1));
  await d.api.post("/v1/sessions/parent/fork", { afterEvent: "done-kept", id: "fork" });
  await d.api.append("fork", edit("forked", "2025-02-01T10:00:00Z"));
  await d.seal();
  await d.api.append(
    "shell",
    commands.map((event) => ({ ...event, timestamp: "2025-02-02T10:00:00Z" })),
  );
  await d.api.post("/v1/sessions/parent/restore", { toEvent: "done-kept" });
  for (const format of ["bundle", "csv"]) {
    const made = await run(
      "audit",
      "export",
      "--from",
      "2025-01-01",
      "--to",
      "2025-04-01",
      "--format",
      format,
      "--output",
      format,
    );
    expect(made).toMatchObject({ code: 0 });
  }
});
afterAll(() => Promise.all([d.close(), removeFolder(work)]));

it("derives from a bundle the same tables that the service exports", async () => {
  const { code, stdout } = await run("verify", "bundle", "--report", "tables");
  expect({ code, stdout }).toEqual({
    code: 0,
    stdout: expect.stringMatching(/every event sealed from 2025-01-01T00:00/),
  });
  expect((await readdir(join(work, "tables"))).sort()).toEqual([
    "approvals.csv",
    "commands.csv",
    "cover.html",
    "files.csv",
  ]);
  expect(await rowsIn("tables/files.csv")).toMatchObject([
    { session_id: "fork", path: "forked.md" },
    { session_id: "parent", path: "kept.md", restored_away: "false" },
    { session_id: "parent", path: "undone.md", restored_away: "true", approval: "allowed" },
  ]);
  for (const table of ["approvals.csv", "files.csv"])
    expect(await rowsIn(`tables/${table}`)).toEqual(await rowsIn(`csv/${table}`));
});

it("replaces an earlier report, and other files only with --force", async () => {
  await mkdir(join(work, "mine"));
  await writeFile(join(work, "mine/files.csv"), "name,size\n");
  const report = (...more) => run("verify", "bundle", "--report", "mine", ...more);
  expect(await report()).toMatchObject({ code: 2, stderr: expect.stringMatching(/files\.csv.*--force/) });
  expect(await readdir(join(work, "mine"))).toEqual(["files.csv"]);
  expect(await readFile(join(work, "mine/files.csv"), "utf8")).toBe("name,size\n");
  expect(await report("--force")).toMatchObject({ code: 0 });
  expect(await report()).toMatchObject({ code: 0 });
});

it("lists the commands that were run, and derives the cover sheet that was shipped", async () => {
  await run("verify", "bundle", "--report", "again");
  expect(await rowsIn("again/commands.csv")).toMatchObject([
    { session_id: "shell", command: "npm test", outcome: "error", approval: "none", rule: "" },
    { command: "'=rm -r build", outcome: "success", approval: "denied", ran_despite_denial: "true" },
    { command: "sleep 9", outcome: "no_result", approval: "none", rule: "no-sleep", guarded: "false" },
  ]);
  const [shipped, derived] = ["bundle", "again"].map((folder) =>
    readFile(join(work, folder, "cover.html"), "utf8"),
  );
  expect(await shipped).toBe(await derived);
  expect(await shipped).toContain("From 2025-01-01 00:00:00 UTC until 2025-04-01 00:00:00 UTC");
});

it("downloads a bundle as one zip, which verifies as the folder does and is never overwritten", async () => {
  const { id } = JSON.parse(await readFile(join(work, "bundle/manifest.json"), "utf8"));
  const download = () => run("audit", "download", id, "--output", "q1.zip");
  expect((await download()).code).toBe(0);
  expect(await run("verify", "q1.zip")).toEqual(await run("verify", "bundle"));
  expect(await download()).toMatchObject({ code: 2, stderr: expect.stringContaining("q1.zip exists") });
});

it("writes no tables from a bundle that fails", async () => {
  await cp(join(work, "bundle"), join(work, "emptied"), { recursive: true });
  await rm(join(work, "emptied/records"), { recursive: true });
  const { code, stdout } = await run("verify", "emptied", "--report", "none");
  expect({ code, stdout }).toEqual({
    code: 1,
    stdout: expect.stringMatching(/Session fork, .*the whole session is missing/),
  });
  expect(existsSync(join(work, "none"))).toBe(false);
});

it.each(["csv", "bundle"])("fails a %s export with a file added, and names the file", async (format) => {
  const folder = join(work, `${format}-added`);
  await cp(join(work, format), folder, { recursive: true });
  const left = [".DS_Store", "Thumbs.db", "desktop.ini", "._manifest.json", "__MACOSX/._manifest.sig"];
  const added = ["approvals-2.csv", ".hidden", "._approvals-2.csv", "more/manifest.json", "Thumbs.db.csv"];
  const add = async (paths: string[]) => {
    for (const path of paths) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), "mine");
    }
    const { code, stdout } = await run("verify", folder, "--json");
    return {
      code,
      problems: JSON.parse(stdout)
        .problems.map((one) => `${one.code} ${one.message.split(" ")[0]}`)
        .sort(),
    };
  };
  expect(await add(left)).toEqual({ code: 0, problems: [] });
  expect(await add(added)).toEqual({ code: 1, problems: added.map((path) => `file_added ${path}`).sort() });
});

it("proves the origin of any other export, and says that this is all", async () => {
  await writeFile(join(work, "csv/.DS_Store"), "mine");
  const sound = await run("verify", "csv");
  expect(sound).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/origin, not completeness[\s\S]*\.DS_Store/),
  });
  await appendFile(join(work, "csv/approvals.csv"), "one,more\r\n");
  expect(await run("verify", "csv")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/approvals\.csv was changed/),
  });
});
