import { readdir, readFile, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Cursors, Follower, refusedPauseMs, Scanner } from "@trajectory/cli/capture";
import { DSHClient } from "@trajectory/sdk";
import { expect, test, vi } from "vitest";
import { forward, scriptedServer } from "../sdk/scripted-server.ts";
import { runCommand, spawnCommand } from "../support/command.ts";
import { claudeRows, claudeSubagentLog, jsonl } from "./logs.ts";
import { homeAt, recording } from "./recording.ts";

const scene = recording({ auth: true });

const transcript = (home, id) =>
  scene.write(
    `${home}/claude/projects/p/${id}.jsonl`,
    jsonl([claudeRows(id, scene.folder).user(`Prompt of ${id}`, { uuid: id })]),
  );
const prompts = async (id) => (await scene.events(id, "user.message")).map(({ data }) => data.content);
const envOf = (home, key) => ({
  ...homeAt(join(scene.folder, home)),
  TRAJECTORY_URL: scene.server.url,
  TRAJECTORY_KEY: key,
});

test.each([
  ["session_id_taken", "agent"],
  ["a 403", "auditor"],
])("after %s a file is left alone for a while, and then sent whole", async (_, role) => {
  await scene.client.createSession({ id: role });
  const path = await transcript(role, role);
  const apiKey = vi.fn().mockReturnValue((await scene.server.as(role, role)).key);
  const follower = new Follower({
    destination: { client: new DSHClient({ baseUrl: scene.server.url, apiKey }) },
    cursors: new Cursors(join(scene.folder, role, "cursors")),
    onProblem: expect.unreachable,
  });
  let now = 0;
  const scanner = new Scanner(follower, [join(scene.folder, role, "claude")], () => now);
  const quiet = { faults: new Set(), refusals: [] };

  expect(await scanner.scan()).toEqual({ ...quiet, refusals: [expect.stringContaining(path)] });
  expect([await scanner.scan(), apiKey.mock.calls.length]).toEqual([quiet, 1]);
  now += refusedPauseMs;
  expect([await scanner.scan(), apiKey.mock.calls.length]).toEqual([quiet, 2]);

  apiKey.mockReturnValue(scene.server.adminKey);
  now += refusedPauseMs;
  expect(await scanner.scan()).toEqual(quiet);
  expect(await prompts(role)).toEqual([`Prompt of ${role}`]);
});

test("a file that a proxy turned away is sent at the next scan", async () => {
  const id = "proxied";
  const path = await transcript(id, id);
  let blocked = true;
  const proxy = await scriptedServer((request) =>
    blocked ? { status: 302, body: "Sign in first." } : forward(scene.server.url, request),
  );
  const follower = new Follower({
    destination: { client: new DSHClient({ baseUrl: proxy.url, apiKey: scene.server.adminKey }) },
    cursors: new Cursors(join(scene.folder, id, "cursors")),
    onProblem: () => {},
  });
  const scanner = new Scanner(follower, [join(scene.folder, id, "claude")]);
  expect([...(await scanner.scan()).faults]).toEqual([expect.stringContaining(path)]);
  blocked = false;
  expect([...(await scanner.scan()).faults]).toEqual([]);
  expect(await prompts(id)).toEqual([`Prompt of ${id}`]);
});

test("watch tells of a refusal once, goes on with other files, and tries again after a restart", async () => {
  await scene.client.createSession({ id: "a-taken" });
  await transcript("watch", "a-taken");
  await transcript("watch", "b-free");
  const env = envOf("watch", (await scene.server.as("watcher", "agent")).key);
  const args = ["watch", "--include", scene.folder];
  const watcher = spawnCommand(args, { env });
  const printed = () => expect.poll(() => watcher.output.stdout + watcher.output.stderr, { timeout: 60_000 });
  try {
    await printed().toContain("set aside");
    await transcript("watch", "c-later");
    await printed().toMatch(/b-free: 2 added.*c-later: 2 added/s);
  } finally {
    watcher.child.kill();
  }
  expect((await watcher.finished).stderr.match(/a-taken\.jsonl/g)).toHaveLength(1);
  expect(await runCommand([...args, "--once"], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: .*a-taken\.jsonl/),
  });
});

test("hooks log a refusal once, send the other files, and come back to it later", async () => {
  await scene.client.createSession({ id: "held" });
  const held = await transcript("hook", "held");
  const subagent = jsonl(claudeSubagentLog("held", scene.folder));
  await scene.write("hook/claude/projects/p/held/subagents/agent-a7.jsonl", subagent);
  const other = await transcript("hook", "other");
  const env = envOf("hook", (await scene.server.as("hooked", "agent")).key);
  const hook = (path) =>
    runCommand(["hook", "--wait", "60s"], { env, input: JSON.stringify({ transcript_path: path }) });
  const state = join(env.XDG_STATE_HOME, "trajectory");
  const notes = async () =>
    (await readdir(state, { recursive: true })).filter((name) => /\.(path|refused)$/.test(name));

  await hook(held);
  await hook(held);
  expect((await scene.events("held.agent-a7")).length).toBeGreaterThan(1);
  expect(await readFile(join(state, "hook.log"), "utf8")).toMatch(/^.*held\.jsonl: .*set aside.*\n$/);
  const [note, ...more] = await notes();
  expect(more).toEqual([]);

  // The same file now holds a session that this key may write to.
  await writeFile(held, jsonl([claudeRows("freed", scene.folder).user("At last")]));
  await hook(other);
  expect([await prompts("other"), await notes()]).toEqual([["Prompt of other"], [note]]);
  await utimes(join(state, note), 0, 0);
  await hook(other);
  expect([await prompts("freed"), await notes()]).toEqual([["At last"], []]);
});
