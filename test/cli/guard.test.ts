import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFile, mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { claudeRows, jsonl } from "../capture/logs.ts";
import { forward, scriptedServer } from "../sdk/scripted-server.ts";
import { commandPath, runCommand, spawnCommand } from "../support/command.ts";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";

const rules = [
  { name: "no-force", match: { command: "git push .*--force" }, action: "deny", reason: "Ask \x1b[2Jfirst." },
  { name: "deploys", match: { command: "deploy" }, action: "ask" },
  { name: "workflows", match: { path: ".github/**" }, action: "deny" },
];

let [server, agent, person, folder] = [{}, {}, {}, ""];

beforeAll(async () => {
  server = await startTestServer({ auth: true, config: { rules } });
  agent = await server.as("bot", "agent");
  person = await server.as("ann", "member");
  folder = await temporaryFolder();
});
afterAll(() => Promise.all([server.close(), removeFolder(folder)]));

/** The input of a PreToolUse hook, with the members that Claude Code's hooks reference lists. */
const payload = (session_id, command, more = {}) =>
  JSON.stringify({
    session_id,
    transcript_path: join(folder, `${session_id}.jsonl`),
    cwd: "/work/app",
    permission_mode: "default",
    hook_event_name: "PreToolUse",
    tool_name: "Bash",
    tool_input: { command, description: "Run it", timeout: 120000, run_in_background: false },
    tool_use_id: "toolu_01",
    ...more,
  });

const envOf = (more) => ({
  TRAJECTORY_URL: server.url,
  TRAJECTORY_KEY: agent.key,
  XDG_STATE_HOME: folder,
  ...more,
});
const start = (input, args = [], env = {}) => spawnCommand(["guard", ...args], { input, env: envOf(env) });
const guard = (...args) => start(...args).finished;
const silent = { code: 0, stdout: "", stderr: "" };

function expectDenial({ code, stdout, stderr }, why) {
  expect({ code, stderr }).toEqual({
    code: 2,
    stderr: expect.stringMatching(/^Trajectory denied this call/),
  });
  expect(stderr).toContain(why);
  expect(JSON.parse(stdout).hookSpecificOutput).toEqual({
    hookEventName: "PreToolUse",
    permissionDecision: "deny",
    permissionDecisionReason: stderr.trim(),
  });
}

async function requestIn(sessionId) {
  const find = async () =>
    (await person.all("/v1/approvals", "approvals")).find((each) => each.sessionId === sessionId);
  await expect.poll(find).toBeDefined();
  return `/v1/sessions/${sessionId}/approvals/${(await find()).id}`;
}

describe("a verdict", () => {
  test("that allows prints nothing, so the agent's own prompts still apply", async () => {
    expect(await guard(`\ufeff${payload("allow", "ls")}\r\n`)).toEqual(silent);
    expect((await agent.events("allow")).at(-1)).toMatchObject({
      verified: true,
      data: { callId: "toolu_01" },
    });
  });

  test("that denies gives the rule and its reason as text, even with --fail-open", async () => {
    const denial = await guard(payload("deny", "cd . && git push --force"), ["--fail-open"]);
    expectDenial(denial, 'rule "no-force" forbids it. Reason: Ask ');
    expect(denial.stderr).not.toContain("\x1b");
    const write = { tool_name: "Write", tool_input: { file_path: "/work/app/.github/ci.yml", content: "" } };
    const input = payload("deny", "", write);
    expectDenial(await runCommand(["--url", server.url, "guard"], { input, env: envOf() }), '"workflows"');
  });

  test("waits for a person", async () => {
    const [allowed, refused] = ["yes", "no"].map((id) => guard(payload(id, "./deploy")));
    await person.post(await requestIn("yes"), { decision: "allowed" });
    await person.post(await requestIn("no"), { decision: "denied", reason: "Friday." });
    expect(await allowed).toEqual(silent);
    expectDenial(await refused, "said no. Reason: Friday.");
  });

  test("that nobody gives is a denial, and leaves the list, even with --fail-open", async () => {
    expectDenial(
      await guard(payload("late", "./deploy"), ["--wait", "0.3s", "--fail-open"]),
      "nobody answered in time",
    );
    expect((await agent.get("/v1/sessions/late/state")).body.pendingApprovals).toEqual([]);
  });

  test("is not replaced by an allow when the service fails during the wait", async () => {
    const proxy = await scriptedServer((request, number) =>
      number === 1 ? forward(server.url, request) : { status: 401 },
    );
    expectDenial(await guard(payload("cut", "./deploy"), ["--fail-open", "--url", proxy.url]), "401");
  });
});

describe("every failure is a denial that says why", () => {
  const call = () => payload("failure", "ls");

  test.concurrent.each([
    ["is not JSON", () => guard("{", ["--fail-open"])],
    ["not a JSON object", () => guard("[]")],
    ["no tool_use_id", () => guard(payload("failure", "ls", { tool_use_id: undefined }))],
    ["no tool_input", () => guard(payload("failure", "ls", { tool_input: undefined }))],
    ["another event", () => guard(payload("failure", "ls", { hook_event_name: "Stop" }))],
    ["--fail-opne", () => guard(call(), ["--fail-opne"])],
    ["--wait takes", () => guard(call(), ["--wait", "soon"])],
    ["is not a server's URL", () => guard(call(), [], { TRAJECTORY_URL: "localhost" })],
    ["key", () => guard(call(), [], { TRAJECTORY_KEY: "" })],
    ["bytes", () => guard(payload("failure", "x".repeat(4_100_000)), ["--fail-open"])],
  ])("%s", async (why, run) => expectDenial(await run(), why));

  test("a service that is down, a proxy's own answer, an unknown verdict, silence, and input without end", async () => {
    const answering = async (answer) => guard(call(), ["--url", (await scriptedServer(answer)).url]);
    const down = await scriptedServer(() => ({}));
    await down.close();
    const open = spawn(process.execPath, [commandPath, "guard"], { env: envOf() });
    const unended = Promise.all([once(open, "close"), text(open.stdout), text(open.stderr)]);
    const outcomes = [
      ["Cannot reach", guard(call(), ["--url", down.url])],
      ["not with the result of this request", answering(() => ({ body: "" }))],
      ["not with the result of this request", answering(() => ({ body: "<html>Sign in</html>" }))],
      [
        "not with the result of this request",
        answering(() => ({ body: { verdict: "allow", callId: "other" } })),
      ],
      ['"maybe" is not known', answering(() => ({ body: { verdict: "maybe", callId: "toolu_01" } }))],
      ["did not answer within 10 s", answering(() => undefined)],
      ["did not end within 5 s", unended.then(([[code], stdout, stderr]) => ({ code, stdout, stderr }))],
    ];
    for (const [why, outcome] of outcomes) expectDenial(await outcome, why);
  });

  test("a signal", async () => {
    const { child, finished } = start(payload("signal", "./deploy"), ["--fail-open"]);
    await requestIn("signal");
    child.kill("SIGTERM");
    expectDenial(await finished, "stopped by SIGTERM");
  });

  test("an error that nothing catches", async () => {
    const preload = join(folder, "throw.cjs");
    await writeFile(preload, 'process.on("SIGUSR2", () => { throw new Error("Out of the blue"); });');
    const { child, finished } = start(payload("crash", "./deploy"), [], {
      NODE_OPTIONS: `--require ${preload}`,
    });
    await requestIn("crash");
    child.kill("SIGUSR2");
    expectDenial(await finished, "Out of the blue");
  });
});

test("--fail-open lets a call run in an outage, keeps it masked, and the next check records it", async () => {
  let down = true;
  const proxy = await scriptedServer((request) => (down ? "drop" : forward(server.url, request)));
  const flags = ["--fail-open", "--url", proxy.url];
  const secret = `ghp_${"a1B2".repeat(9)}`;
  const input = payload("outage", `git push https://${secret}@example.com --force`);
  const unkept = guard(input, flags, { XDG_STATE_HOME: commandPath });
  expect(await guard(input, flags)).toEqual(silent);
  expectDenial(await unkept, "Nor could it be kept");
  const kept = join(folder, "trajectory/unguarded", encodeURIComponent(proxy.url));
  const [file] = await readdir(kept);
  expect(await readFile(join(kept, file), "utf8")).not.toContain(secret);

  down = false;
  expect(await guard(payload("after", "ls"), flags)).toEqual(silent);
  expect(await readdir(kept)).toEqual([]);
  expect((await agent.events("outage")).at(-1).data.guard).toMatchObject({ outage: true, rule: "no-force" });
});

test("a call of an outage stays due when a proxy turns its report away", async () => {
  const proxy = await scriptedServer((request) =>
    request.url.includes("/turned-away/") ? { status: 302 } : forward(server.url, request),
  );
  const kept = join(folder, "trajectory/unguarded", encodeURIComponent(proxy.url));
  await mkdir(kept, { recursive: true });
  const call = { callId: "c1", tool: "Bash", params: { command: "ls" } };
  await writeFile(join(kept, "1.json"), JSON.stringify({ sessionId: "turned-away", call }));
  expect(await guard(payload("proxied", "ls"), ["--url", proxy.url])).toEqual(silent);
  expect(await readdir(kept)).toEqual(["1.json"]);
});

describe("with Claude Code's transcript", () => {
  const command = "git push --force";

  async function importTranscript(sessionId, agentId) {
    const result = `PreToolUse:Bash hook error: [trajectory guard]: Trajectory denied this call`;
    const input = JSON.parse(payload(sessionId, command)).tool_input;
    const rows = [
      ["user", "Push it."],
      ["assistant", [{ type: "tool_use", id: "toolu_01", name: "Bash", input }]],
      ["user", [{ type: "tool_result", tool_use_id: "toolu_01", is_error: true, content: result }]],
    ].map(([type, content], index) => ({
      ...{ type, sessionId, agentId, isSidechain: Boolean(agentId), cwd: "/work/app" },
      ...{
        uuid: `u${index}`,
        parentUuid: index ? `u${index - 1}` : null,
        timestamp: new Date().toISOString(),
      },
      message: { id: `m${index}`, role: type, content },
    }));
    await mkdir(join(folder, sessionId));
    const path = join(folder, sessionId, agentId ? `agent-${agentId}.jsonl` : "log.jsonl");
    await writeFile(path, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    expect(await runCommand(["import", path], { env: envOf() })).toMatchObject({ code: 0 });
  }

  test.concurrent.each([
    ["guard-first", "guard-first", undefined],
    ["import-first", "import-first", undefined],
    ["parent.agent-a1", "parent", "a1"],
  ])("a denied call is one call and one denial in %s", async (recordedAs, id, agent_id) => {
    const steps = [() => guard(payload(id, command, { agent_id })), () => importTranscript(id, agent_id)];
    for (const step of id === "import-first" ? steps.toReversed() : steps) await step();
    expect((await agent.get(`/v1/sessions/${recordedAs}/report`)).body).toMatchObject({
      tool_calls: 1,
      approvals_denied: 1,
    });
    expect((await agent.events(recordedAs)).filter(({ data }) => data.name === "guard")).toHaveLength(1);
  });

  test("a resumed agent's call, and what its hook sends, land in the session that it continues", async () => {
    await agent.append("origin", { type: "user.message", data: { content: "Hello" } });
    const env = envOf({ CLAUDE_CONFIG_DIR: join(folder, "claude") });
    const resumed = await runCommand(["session", "resume", "origin", "--agent", "claude-code", "--json"], {
      env,
    });
    const { agentSessionId } = JSON.parse(resumed.stdout);
    const log = (await readdir(env.CLAUDE_CONFIG_DIR, { recursive: true })).find((path) =>
      path.endsWith(".jsonl"),
    );
    await guard(payload(agentSessionId, "ls", { transcript_path: join(env.CLAUDE_CONFIG_DIR, log) }));
    expect((await agent.events("origin")).at(-1).data).toMatchObject({ name: "guard" });

    const path = join(env.CLAUDE_CONFIG_DIR, log);
    const parentUuid = JSON.parse((await readFile(path, "utf8")).trimEnd().split("\n").at(-1)).uuid;
    await appendFile(path, jsonl([claudeRows(agentSessionId).user("Go on", { parentUuid })]));
    await runCommand(["hook", "--wait", "60s"], { input: JSON.stringify({ transcript_path: path }), env });
    expect((await agent.get("/v1/sessions/origin/report")).body.user_messages).toBe(2);
  });
});
