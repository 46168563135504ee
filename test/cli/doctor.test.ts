import { execSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { codexLog, jsonl, uuid7 } from "../capture/logs.ts";
import { runCommand } from "../support/command.ts";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";

let [server, agent] = [{}, {}];

beforeAll(async () => {
  server = await startTestServer({ auth: true });
  agent = await server.as("bot", "agent");
});
afterAll(() => server.close());

/** A home folder with a project in it, and no agent's files. */
async function machine(more = {}) {
  const home = realpathSync(await temporaryFolder());
  onTestFinished(() => removeFolder(home));
  const cwd = join(home, "my app");
  mkdirSync(cwd);
  const folders = { HOME: home, XDG_STATE_HOME: "", CODEX_HOME: "", DSH_HOME: "", CLAUDE_CONFIG_DIR: "" };
  const env = { ...folders, TRAJECTORY_URL: server.url, TRAJECTORY_KEY: agent.key, ...more };
  const run = (line: string) => runCommand(line.split(" "), { cwd, env });
  async function doctor() {
    const { code, stdout } = await run("doctor --json");
    return { code, ...Object.fromEntries(JSON.parse(stdout).findings.map((found) => [found.check, found])) };
  }
  function write(path: string, text: string) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  }
  return { cwd, env, run, doctor, write };
}

test("finds a log that was not delivered, and then when it and the guard last were", async () => {
  const { cwd, run, doctor, write } = await machine();
  write(".codex/sessions/2026/03/01/rollout.jsonl", jsonl(codexLog(uuid7(0), cwd)));
  expect(await doctor()).toMatchObject({
    code: 1,
    Key: { status: "ok", detail: expect.stringContaining("key:bot has the role agent") },
    Clock: { status: "ok" },
    "codex logs": { status: "problem", fix: expect.stringContaining(`watch --include '${cwd}'`) },
    "codex hooks": { status: "note", fix: expect.stringContaining("setup codex --guard --write") },
  });
  await run("setup codex --guard --write");
  await agent.post(`/v1/sessions/${uuid7(0)}/guard`, {
    callId: "c1",
    tool: "Bash",
    params: { command: "ls" },
  });
  expect(await doctor()).toMatchObject({
    "codex logs": { status: "problem" },
    "codex hooks": { status: "ok", detail: expect.stringMatching(/guards, last at 2\d{3}-/) },
  });
  await run("watch --once --include .");
  const { code, stdout } = await run("doctor");
  expect(stdout).toMatch(/^ok +codex logs: 1 log in .*, last delivered 2\d{3}-/m);
  expect(code).toBe(0);
});

test("finds hooks that cannot start, cannot be read or send elsewhere, and its fix runs as printed", async () => {
  const { cwd, env, run, doctor, write } = await machine();
  await run("setup claude-code --guard --write");
  await run("setup dsh --plugin --write --url http://127.0.0.1:9");
  const settings = readFileSync(join(cwd, ".claude/settings.json"), "utf8");
  write("my app/.claude/settings.json", `\ufeff${settings.replaceAll("/dist/cli/", "/moved/")}`);
  write(".codex/hooks.json", "{ nonsense");
  const found = await doctor();
  expect(found["claude-code hooks"].detail).toMatch(/starts \S+\/moved\/trajectory.js, which is not there/);
  expect(found["dsh hooks"].detail).toContain("sends to http://127.0.0.1:9");
  expect(found["codex hooks"].detail).toContain("cannot be read");
  execSync(found["claude-code hooks"].fix.replace("Run: ", ""), { cwd, env, stdio: "ignore" });
  expect((await doctor())["claude-code hooks"].status).toBe("note");
});

test("takes no hook for a guard because its project is named so", async () => {
  const { run, doctor } = await machine();
  await run("setup claude-code --project guard --write");
  expect((await doctor())["claude-code hooks"].detail).toMatch(/settings\.json records\.$/);
});

test("names a missing key, and a role that cannot record", async () => {
  for (const key of ["", (await server.as("audit", "auditor")).key]) {
    const { doctor } = await machine({ TRAJECTORY_KEY: key });
    expect(await doctor()).toMatchObject({
      code: 1,
      Key: { status: "problem", fix: expect.stringContaining("key create") },
    });
  }
});

test("names a wrong clock, and calls nothing sound that it could not check", async () => {
  const late = createServer(({ url }, response) => {
    if (url.startsWith("/v1/sessions")) response.statusCode = 500;
    response.setHeader("date", new Date(Date.now() - 3_600_000).toUTCString());
    response.end('{"status":"ok","actor":"local","role":"admin","projects":[]}');
  }).listen(0, "127.0.0.1");
  await once(late, "listening");
  const { doctor, write } = await machine({ TRAJECTORY_URL: `http://127.0.0.1:${late.address().port}` });
  write(".codex/sessions/rollout.jsonl", jsonl(codexLog()));
  expect(await doctor()).toMatchObject({
    Clock: { status: "problem", detail: expect.stringMatching(/^1 h 0 min ahead/) },
    "codex logs": { status: "problem", detail: expect.stringContaining("unknown") },
  });
  await once(late.close(), "close");
  expect(await doctor()).toMatchObject({
    code: 1,
    Connection: { status: "problem", fix: expect.stringContaining("TRAJECTORY_URL") },
    Key: { status: "note" },
    "codex logs": { status: "note", detail: expect.stringContaining("unknown") },
  });
});

test("tells unguarded calls that can still be sent from those that were refused", async () => {
  const { run, write } = await machine();
  for (const name of ["1.json", "2.json", "3.json.refused"])
    write(`.local/state/trajectory/unguarded/${encodeURIComponent(server.url)}/${name}`, "{}");
  const { findings } = JSON.parse((await run("doctor --json")).stdout);
  expect(findings.filter(({ check }) => check === "Unguarded calls")).toMatchObject([
    {
      detail: expect.stringMatching(/^2 calls.*has not recorded/),
      fix: expect.stringContaining("watch --once"),
    },
    { detail: expect.stringMatching(/^1 call.*refused/), fix: expect.stringContaining("remove them") },
  ]);
});
