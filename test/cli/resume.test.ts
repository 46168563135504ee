import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { homeAt } from "../capture/recording.ts";
import { message } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import { removeFolder, startTestServer, type TestServer, temporaryFolder } from "../support/server.ts";

let server: TestServer;
let [folder, cwd] = ["", ""];
let env = {};
const run = (line: string, more = {}, ...args: string[]) =>
  runCommand([...line.split(" "), ...args], { env: { ...env, ...more }, cwd: folder });

beforeAll(async () => {
  server = await startTestServer();
  folder = await realpath(await temporaryFolder());
  cwd = join(folder, "it's $HOME");
  const bin = join(folder, "bin");
  for (const path of [cwd, bin]) await mkdir(path);
  // The only program on the path stands in for Codex, and prints how it was called.
  const script = '#!/bin/sh\nprintf "%s\\n" "$PWD" "$CODEX_HOME" "$@"\nexit 3\n';
  await writeFile(join(bin, "codex"), script, { mode: 0o755 });
  env = { ...homeAt(join(folder, "my home")), PATH: bin, TRAJECTORY_URL: server.url };

  await server.api.append("purged", message("a"));
  for (const line of ["archive --older-than 0s", "clean --archived-only --yes"]) await run(`session ${line}`);
  const created = { id: "created", type: "session.created", data: { config: { cwd } } };
  await server.api.append("chat", [created, message("a"), message("b"), message("2")]);
});
afterAll(async () => {
  await server.close();
  await removeFolder(folder);
});

test("an error is clear, and leaves no fork and no log", async () => {
  await writeFile(join(folder, "file"), "");
  const cases = [
    ["chat --after-event nothing --agent codex", {}, "no event with the id or seq nothing"],
    ["chat --after-event 99 --agent codex", {}, "no event with the id or seq 99"],
    ["purged --after-event a --agent codex", {}, "was purged"],
    ["chat --after-event created --agent codex", {}, "has no messages up to created"],
    [
      "chat --after-event a --agent dsh",
      { DSH_HOME: join(folder, "file") },
      "Make it writable, or set DSH_HOME",
    ],
    ["chat --after-event a --agent dsh --run", {}, "Install DeepSeek Harness"],
    ["chat --after-event a --agent dsh --cwd nowhere", {}, "nowhere, which is no folder"],
  ];
  for (const [line, more, error] of cases) {
    const expected = { code: 1, stdout: "", stderr: expect.stringContaining(error) };
    expect(await run(`session resume ${line}`, more)).toEqual(expected);
  }
  expect(await server.api.all("/v1/sessions", "sessions")).toMatchObject([{ id: "chat" }]);
  expect(existsSync(env.HOME)).toBe(false);
});

test("the command runs as it is printed, and --run runs the same", async () => {
  const text = "--it's $(echo no)";
  const line = "session resume chat --agent codex --after-event 3";
  const printed = JSON.parse((await run(`${line} --json`, {}, "--message", text)).stdout);
  expect(Object.keys(printed)).toEqual(["sessionId", "agentSessionId", "command"]);
  const shell = promisify(execFile)("/bin/sh", ["-c", printed.command], { env: { PATH: env.PATH } });
  const called = [cwd, env.CODEX_HOME, "exec", "resume", printed.agentSessionId, "--", text, ""].join("\n");
  await expect(shell).rejects.toMatchObject({ code: 3, stdout: called });

  const { code, stdout } = await run(`${line} --run`);
  const [, id] = /^Forked chat after 3 as (\S+)/.exec(stdout);
  expect([code, stdout.split("\n").slice(-5)]).toEqual([3, [cwd, env.CODEX_HOME, "resume", id, ""]]);
});

test("it says that Claude Code was not tried", async () => {
  expect((await run("session resume chat --agent claude-code")).stdout).toMatch(
    /not been tried with the real Claude Code.*CLAUDE_CONFIG_DIR='.*' claude --resume [\da-f-]{36}\n$/s,
  );
});

test("a seq names an event wherever an id does, and an id wins", async () => {
  const json = async (line) => JSON.parse((await run(`${line} --json`)).stdout);
  const request = { id: "q", type: "tool.approval.requested", data: { tool: "bash" } };
  await server.api.append("seqs", [message("a"), message("2"), request]);
  const [byId, bySeq, context, fork, decided] = await Promise.all(
    [
      "session state seqs --at 2",
      "session state seqs --at 4",
      "session context seqs --at 3 --format responses",
      "session fork seqs --after-event 3",
      "approval allow seqs 4",
    ].map(json),
  );
  expect([byId.seq, bySeq.eventId, fork.eventCount, decided.head.seq]).toEqual([3, "q", 4, 5]);
  expect(context.messages).toEqual(["a", "2"].map((content) => ({ type: "message", role: "user", content })));
  expect((await run("session restore seqs --to-event 4")).stdout).toContain("Restored seqs to q.");
});
