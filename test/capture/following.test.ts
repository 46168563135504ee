import { once } from "node:events";
import { appendFile, mkdir, readdir, readFile, symlink } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { isIncluded } from "@trajectory/cli/capture";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { commandPath, runCommand, spawnCommand } from "../support/command.ts";
import {
  claudeLog,
  claudeRows,
  claudeSubagentLog,
  codexLog,
  codexRow,
  codexTurn,
  dshLog,
  jsonl,
  uuid7,
  zstdFrame,
} from "./logs.ts";
import { homeAt, recording } from "./recording.ts";

const scene = recording();

/** Stands in front of the server, to count what is sent and to fail on request. */
const gate = { url: "", state: "open", sent: 0, held: [] };
const proxy = createServer(async (request, response) => {
  if (gate.state === "down") return request.socket.destroy();
  if (gate.state === "hanging") await new Promise((resolve) => gate.held.push(resolve));
  const { "content-type": type, "content-encoding": encoding = "identity" } = request.headers;
  const headers = { "content-type": type, "content-encoding": encoding };
  const answer = await fetch(scene.server.url + request.url, {
    method: "POST",
    headers,
    body: request,
    duplex: "half",
  });
  const body = await answer.json();
  gate.sent += body.events?.length ?? 0;
  response.writeHead(answer.status).end(JSON.stringify(body));
});
beforeAll(async () => {
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  gate.url = `http://127.0.0.1:${proxy.address().port}`;
});
afterAll(() => void proxy.close().closeAllConnections());

let [homes, home, app, env] = [0, "", "", {}];
beforeEach(async () => {
  Object.assign(gate, { state: "open", sent: 0 });
  home = `home${homes++}`;
  app = join(scene.folder, home, "app");
  await mkdir(app, { recursive: true });
  env = { ...homeAt(join(scene.folder, home)), TRAJECTORY_URL: gate.url };
});

const transcript = (id, rows) => scene.write(`${home}/claude/projects/p-${id}/${id}.jsonl`, jsonl(rows));
const exists = async (id) => (await scene.server.api.get(`/v1/sessions/${id}`)).status === 200;
const prompts = async (id) =>
  (await exists(id)) ? (await scene.events(id, "user.message")).map(({ data }) => data.content) : [];
const eventually = (look) => expect.poll(look, { timeout: 60_000, interval: 100 });

describe("watch", () => {
  const watchOnce = () => runCommand(["watch", "--once", "--include", app], { env });

  test("--include goes by real paths and whole names", async () => {
    await mkdir(`${app}-private`);
    await symlink(`${app}-private`, join(app, "way-out"));
    await symlink(app, `${app}-link`);
    const inside = [app, join(app, "removed/worktree"), `${app}-link`, join(app, "..dots")];
    const outside = [
      `${app}-private`,
      join(app, "way-out/deeper"),
      `${app}/../elsewhere`,
      scene.folder,
      "app",
      undefined,
    ];
    expect([...inside, ...outside].filter((cwd) => isIncluded([app], cwd))).toEqual(inside);
  });

  test("sends each agent's work under --include, and nothing else", async () => {
    const { user } = claudeRows("wanders", app);
    await transcript("wanders", [user("here"), user("away", { cwd: `${app}-private` }), user("back")]);
    const secret = claudeRows("private", `${app}-private`);
    await transcript("private", [secret.user("secret"), secret.user("drops in", { cwd: app })]);
    await scene.write(
      `${home}/dsh/sessions/--app--/d/session.v4.jsonl.zstd`,
      zstdFrame(jsonl(dshLog(4, "w-dsh", app))),
    );
    await scene.write(`${home}/codex/sessions/2026/03/01/rollout-a.jsonl`, jsonl(codexLog("w-codex", app)));
    await scene.write(
      `${home}/codex/sessions/2026/03/01/rollout-b.jsonl`,
      jsonl(codexLog("w-other", "/elsewhere")),
    );
    expect(await watchOnce()).toMatchObject({ code: 0, stderr: "" });
    expect(await prompts("wanders")).toEqual(["here", "back"]);
    expect(await Promise.all(["w-dsh", "w-codex", "private", "w-other"].map(exists))).toEqual([
      true,
      true,
      false,
      false,
    ]);
    expect((await runCommand(["watch"], { env })).code).toBe(2);
  });

  test("a Codex thread's work in another folder stays out, whether a fork replays it or it is resumed there", async () => {
    const [fork, parent, away] = [uuid7(20), uuid7(0), `${app}-private`];
    const said = (text) => ({ type: "message", role: "user", content: [{ type: "input_text", text }] });
    const move = (cwd) => said(`<environment_context>\n  <cwd>${cwd}</cwd>\n</environment_context>`);
    const rows = [
      codexRow(20, "session_meta", { id: fork, cwd: app, forked_from_id: parent }),
      codexRow(20, "session_meta", { id: parent, cwd: away }),
      ...codexTurn(1, 107, 20, [said("classified, replayed")]),
      ...codexTurn(21, 214),
      codexRow(30, "response_item", move(away)),
      codexRow(30, "event_msg", { type: "user_message", message: "classified, resumed" }),
      codexRow(30, "turn_context", { cwd: away }),
      codexRow(40, "response_item", move(app)),
      codexRow(40, "event_msg", { type: "user_message", message: "back" }),
    ];
    await scene.write(`${home}/codex/sessions/2026/03/01/rollout-fork.jsonl`, jsonl(rows));
    expect(await watchOnce()).toMatchObject({ code: 0, stderr: "" });
    expect(JSON.stringify(await scene.events(fork))).not.toMatch(/classified|-private/);
    expect(await prompts(fork)).toEqual(["Prompt 21", "back"]);
  });

  test("waits for a line's end, outlasts an outage, and sends nothing twice", async () => {
    const { user } = claudeRows("live", app);
    const path = await transcript("live", [user("one")]);
    const second = Buffer.from(jsonl([user("二")]));
    const cut = second.indexOf("二") + 1;
    await appendFile(path, second.subarray(0, cut));
    const watcher = spawnCommand(["watch", "--include", app], { env });
    try {
      await eventually(() => watcher.output.stdout).toContain("live: 2 added");
      gate.state = "down";
      await appendFile(path, second.subarray(cut));
      await eventually(() => watcher.output.stderr).toContain("Trying again");
      gate.state = "open";
      await eventually(() => watcher.output.stdout).toContain("live: 1 added");
    } finally {
      watcher.child.kill();
    }
    expect((await watcher.finished).stderr).not.toContain("line 2");
    await appendFile(path, jsonl([user("three")]));
    await watchOnce();
    expect(await prompts("live")).toEqual(["one", "二", "three"]);
    expect(gate.sent).toBe(4);
  });

  test("reads a rewritten file from its start", async () => {
    const { user } = claudeRows("rewritten", app);
    const [one, two, three] = ["one", "two", "a longer third"].map((text) => user(text));
    await transcript("rewritten", [one, two]);
    await watchOnce();
    await transcript("rewritten", [one, three]);
    await watchOnce();
    expect(await prompts("rewritten")).toEqual(["one", "two", "a longer third"]);
  });
});

describe("hook", () => {
  const silent = { code: 0, stdout: "", stderr: "" };
  const hook = (path, args = [], wait = "60s") =>
    runCommand(["hook", "--wait", wait, ...args], {
      env,
      input: JSON.stringify({ hook_event_name: "Stop", transcript_path: path }),
    });

  test("sends a transcript's new lines and its subagents, in silence", async () => {
    const rows = claudeLog("hooked", app);
    const path = await transcript("hooked", rows.slice(0, 4));
    expect(await hook(path)).toEqual(silent);
    await appendFile(path, jsonl(rows.slice(4)));
    await scene.write(
      `${home}/claude/projects/p-hooked/hooked/subagents/agent-a7.jsonl`,
      jsonl(claudeSubagentLog("hooked", app)),
    );
    expect(await hook(path)).toEqual(silent);
    expect(await scene.report("hooked")).toMatchObject({ tool_calls: 4, output_tokens: 75 });
    expect(gate.sent).toBe(
      (await scene.events("hooked")).length + (await scene.events("hooked.agent-a7")).length,
    );
  });

  test("a later session's hook sends what an outage held back", async () => {
    gate.state = "down";
    expect(await hook(await transcript("earlier", claudeLog("earlier", app)))).toEqual(silent);
    expect(await readFile(join(env.XDG_STATE_HOME, "trajectory/hook.log"), "utf8")).toContain(gate.url);
    gate.state = "open";
    await hook(await transcript("later", claudeLog("later", app)));
    expect([await exists("earlier"), await exists("later")]).toEqual([true, true]);
  });

  test("returns while the server hangs, and the sending goes on without it", async () => {
    gate.state = "hanging";
    expect(await hook(await transcript("slow", claudeLog("slow", app)), [], "0s")).toEqual(silent);
    await eventually(() => gate.held.length).toBe(1);
    gate.state = "open";
    gate.held.pop()();
    // Removing its note is the sender's last step, so tear-down then finds nothing in flight.
    await eventually(() => readdir(env.XDG_STATE_HOME, { recursive: true })).not.toContainEqual(
      expect.stringMatching(/\.path$/),
    );
    expect(await prompts("slow")).toHaveLength(2);
  });

  test("bad input, wrong usage and work outside --include send nothing, print nothing and exit with 0", async () => {
    const path = await transcript("unsent", claudeLog("unsent", `${app}-private`));
    expect(await hook(path, ["--include", app])).toEqual(silent);
    expect(await hook(path, ["--inclde", app])).toEqual(silent);
    expect(await hook(path, ["--url", "nonsense"])).toEqual(silent);
    expect(await hook(`${path}.absent`)).toEqual(silent);
    expect(await runCommand(["hook"], { env, input: "not JSON" })).toEqual(silent);
    expect(gate.sent).toBe(0);
  });

  test("sends even when it can keep no state", async () => {
    env.XDG_STATE_HOME = await scene.write(`${home}/a-file`, "");
    expect(await hook(await transcript("stateless", claudeLog("stateless", app)))).toEqual(silent);
    expect(await exists("stateless")).toBe(true);
  });
});

describe("setup", () => {
  const setup = (...args) =>
    runCommand(["setup", ...args], { env: { ...env, TRAJECTORY_KEY: "secret-key" } });

  test("prints Claude Code's settings alone on stdout, quoted for a shell and without the key", async () => {
    const { stdout } = await setup("Claude-Code", "--include", `${app}/it's $HOME`, "--logs");
    const { hooks, env: variables } = JSON.parse(stdout);
    expect(hooks.Stop[0].hooks).toEqual([
      {
        type: "command",
        command: `${process.execPath} ${commandPath} hook --url ${gate.url} --include '${app}/it'\\''s $HOME'`,
      },
    ]);
    expect(variables.OTEL_EXPORTER_OTLP_LOGS_ENDPOINT).toBe(`${gate.url}/v1/logs`);
    expect(stdout).not.toContain("secret-key");
  });

  test("knows the other agents, and no more", async () => {
    expect((await setup("dsh", "--include", app)).stdout).toBe(
      `${process.execPath} ${commandPath} watch --url ${gate.url} --include ${app}\n`,
    );
    expect((await setup("codex", "--logs")).stdout).toContain(`endpoint = "${gate.url}/v1/logs"`);
    expect((await setup("otel")).stdout).toContain(`OTEL_EXPORTER_OTLP_ENDPOINT=${gate.url}`);
    expect(await setup("emacs")).toMatchObject({ code: 2, stderr: expect.stringContaining("claude-code") });
  });
});
