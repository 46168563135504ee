import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { beforeAll, expect, test } from "vitest";
import { claudeLog, jsonl } from "../capture/logs.ts";
import { runCommand } from "../support/command.ts";
import { rules } from "./guarded-calls.ts";
import { agentScene, modulesFolder } from "./scene.ts";
import { billed } from "./scripted-model.ts";

const scene = agentScene({ rules });
/** Other people's recordings, which are used where `.ci/run` finds them. */
const samples = join(import.meta.dirname, "../../../shared/samples");

const shell = {
  codex: (id, cmd) => ({ id, name: "exec_command", input: { cmd } }),
  dsh: (id, command) => ({ id, name: "bash", input: { command, description: id } }),
};
type Agent = keyof typeof shell;

let machines = 0;

/** A home folder in which both agents use a model with this script. Its name needs quoting in a shell. */
async function machine(script) {
  const model = await scene.model((request) => {
    // DeepSeek Harness asks for a title, in a request that offers no tools.
    const step = request.tools.length === 0 ? { text: "A title" } : script.shift();
    return typeof step === "function" ? step(request) : step;
  });
  const home = join(scene.home, `it's machine ${++machines}`);
  const homes = { CODEX_HOME: join(home, "codex"), DSH_HOME: join(home, "dsh") };
  await mkdir(homes.CODEX_HOME, { recursive: true });
  await writeFile(
    join(homes.CODEX_HOME, "config.toml"),
    `model = "gpt-5.5"
     model_provider = "scripted"
     check_for_update_on_startup = false
     analytics.enabled = false
     model_providers.scripted = { name = "scripted", base_url = "${model.url}", wire_api = "responses", env_key = "KEY" }`,
  );
  const env = {
    HOME: home,
    PATH: `${join(modulesFolder, ".bin")}:${process.env.PATH}`,
    KEY: "dummy",
    DEEPSEEK_BASE_URL: model.url,
    DEEPSEEK_API_KEY: "dummy",
    DSH_TELEMETRY_DISABLED: "1",
  };
  async function trajectory(...args: string[]) {
    const options = { env: { ...env, ...homes, TRAJECTORY_URL: scene.url }, cwd: scene.project };
    const { code, stdout, stderr } = await runCommand(args, options);
    expect(code, stderr).toBe(0);
    return stdout;
  }
  return {
    homes,
    env: { ...env, ...homes },
    trajectory,
    requests: () => model.exchanges.filter(({ tools }) => tools.length > 0),
    run: (program, ...args) => scene.run(program, args, { ...env, ...homes }),
    watch: () => trajectory("watch", "--once", "--include", scene.project),

    /** Runs the printed command in a shell that does not have the variables which name the agents' homes. */
    async resume(id: string, agent: Agent, message: string, ...more: string[]) {
      const args = ["session", "resume", id, "--agent", agent, "--message", message, "--json", ...more];
      const resumed = JSON.parse(await trajectory(...args));
      const { stdout } = await scene.run("sh", ["-c", resumed.command], env);
      await this.watch();
      return { ...resumed, stdout };
    },
  };
}

/** Every turn reuses the call id, as some models do. */
const turn = (agent: Agent, word: string) => [
  { reasoning: `Think ${word}.`, calls: [shell[agent]("call_0", `echo output-${word}`)] },
  { text: `Answer ${word}.` },
];

/** The conversation in a request, without what the agent adds about its surroundings. */
const spoken = ({ messages }) =>
  messages.flatMap((message) => {
    if (message.role === "call") return `call ${message.input.cmd ?? message.input.command}`;
    if (message.role === "result") return /output-\w+/.exec(message.text)?.[0] ?? message.text;
    return /^(?:Prompt|Answer) /.test(message.text) ? message.text : [];
  });
const whole = (word) => [`Prompt ${word}.`, `call echo output-${word}`, `output-${word}`, `Answer ${word}.`];

const parents = { codex: "", dsh: "" };

beforeAll(async () => {
  await scene.run("git", ["init", "--quiet"]);
  const first = await machine([
    ...["codex", "dsh"].flatMap((agent) => [...turn(agent, "one"), ...turn(agent, "two")]),
  ]);
  parents.codex = /session id: (\S+)/.exec((await first.run("codex", "exec", "Prompt one.")).stderr)[1];
  await first.run("codex", "exec", "resume", parents.codex, "Prompt two.");

  await first.run("dsh", "--profile", "headless", "Prompt one.");
  const paths = await readdir(join(first.homes.DSH_HOME, "sessions"), { recursive: true });
  parents.dsh = /session-[\da-f-]{36}/.exec(paths.join())[0];
  const config = { resume: { sessionId: parents.dsh, text: "Prompt two." } };
  const plugin = { id: "test", name: join(import.meta.dirname, "dsh-plugin.mjs"), config };
  const patch = join(scene.home, "patch.yml");
  await writeFile(patch, JSON.stringify([{ id: "headless-runner", disabled: true }, { insert: [plugin] }]));
  await first.run("dsh", "--profile", "headless", "--patch", patch, "Unused.");
  await first.watch();
});

const firstAnswerOf = async (id) => (await scene.events(id)).find(({ type }) => type === "agent.message");

test.each([
  ["codex", "codex"],
  ["dsh", "dsh"],
  ["codex", "dsh"],
  ["dsh", "codex"],
] as const)("a fork of %s goes on in %s, under another home folder", async (from, agent) => {
  const parent = parents[from];
  const before = await scene.events(parent);
  expect(await scene.report(parent)).toMatchObject({ user_messages: 2, tool_calls: 2 });
  const other = await machine(turn(agent, "three"));
  const { seq } = await firstAnswerOf(parent);
  const { sessionId, stdout } = await other.resume(parent, agent, "Prompt three.", "--after-event", `${seq}`);

  expect(stdout).toContain("Answer three.");
  const [request] = other.requests();
  expect(spoken(request)).toEqual([...whole("one"), "Prompt three."]);
  const surroundings = request.messages.filter(({ text }) =>
    /^(?:<environment_context>|Current runtime context)/m.test(text),
  );
  expect(surroundings).toHaveLength(1);
  expect(JSON.stringify(request.body).includes("Think one.")).toBe(from === "dsh" && agent === "dsh");

  expect(await scene.get(`/sessions/${sessionId}`)).toMatchObject({ parentId: parent, relation: "fork" });
  expect(await scene.report(sessionId)).toMatchObject({
    user_messages: 1,
    tool_calls: 1,
    tool_results: 1,
    tool_failures: 0,
    errors: 0,
    ...billed(other.requests()),
  });
  expect(spoken({ messages: await scene.context(sessionId) })).toEqual([...whole("one"), ...whole("three")]);
  expect(await scene.events(parent)).toEqual(before);
  const store = join(other.homes[agent === "dsh" ? "DSH_HOME" : "CODEX_HOME"], "sessions");
  expect(JSON.parse(await other.trajectory("import", store, "--json"))).toMatchObject([
    { sessionId, added: 0, damaged: 0 },
  ]);
});

test("without a message, the DeepSeek Harness answers each line that is typed", async () => {
  const other = await machine([{ text: "Answer three." }, { text: "Answer four." }]);
  const { seq } = await firstAnswerOf(parents.dsh);
  const args = ["session", "resume", parents.dsh, "--agent", "dsh", "--after-event", `${seq}`, "--json"];
  const { command } = JSON.parse(await other.trajectory(...args));
  const { stdout } = await other.run("sh", "-c", `printf 'Prompt three.\\nPrompt four.\\n' | (${command})`);
  expect(stdout).toBe("Answer three.\nAnswer four.\n");
  expect(spoken(other.requests()[1]).slice(-3)).toEqual(["Prompt three.", "Answer three.", "Prompt four."]);
});

test("a resumed DeepSeek Harness is guarded and recorded by the project's plugin", async () => {
  const touch = { calls: [shell.dsh("call_0", "touch denied")] };
  const other = await machine([touch, touch, { text: "Answer three." }]);
  const cwd = join(scene.home, "guarded");
  await mkdir(cwd);
  await runCommand(["setup", "dsh", "--guard", "--write", "--url", scene.url], { cwd });
  const { seq } = await firstAnswerOf(parents.dsh);
  // Nothing watches that folder.
  const more = ["--after-event", `${seq}`, "--cwd", cwd];
  const { sessionId } = await other.resume(parents.dsh, "dsh", "Prompt three.", ...more);
  expect(await readdir(cwd)).toEqual([".dsh"]);
  expect(await scene.report(sessionId)).toMatchObject({
    user_messages: 1,
    tool_calls: 2,
    approvals_denied: 2,
    unguarded_calls: [],
    ...billed(other.requests()),
  });
  expect((await scene.events(sessionId)).filter(({ data }) => data.name === "guard")).toHaveLength(2);
});

test("a resumed Codex's subagent is the child of the session that was resumed", async () => {
  const { seq } = await firstAnswerOf(parents.codex);
  const fork = JSON.parse(
    await scene.trajectory("session", "fork", parents.codex, "--after-event", `${seq}`, "--json"),
  );
  const agents = (name, input) => ({ calls: [{ id: name, name, namespace: "multi_agent_v1", input }] });
  const isChild = ({ messages }) => messages.some(({ text }) => text === "Count.");
  const steps = [
    () => agents("spawn_agent", { message: "Count.", fork_context: true }),
    ({ messages }) =>
      agents("wait_agent", {
        targets: [JSON.parse(messages.findLast(({ role }) => role === "result").text).agent_id],
      }),
    () => ({ text: "Answer three." }),
  ];
  const other = await machine(
    Array(4).fill((request) => (isChild(request) ? { text: "None." } : steps.shift()(request))),
  );
  await other.resume(fork.id, "codex", "Prompt three.");

  const { subagentSessionId } = (await scene.events(fork.id)).find(({ data }) => data.subagentSessionId).data;
  expect(await scene.get(`/sessions/${subagentSessionId}`)).toMatchObject({ parentId: fork.id });
  expect(await scene.report(subagentSessionId)).toMatchObject({
    tool_calls: 0,
    ...billed(other.requests().filter(isChild)),
  });
  expect(await scene.report(fork.id)).toMatchObject({
    user_messages: 1,
    tool_calls: 2,
    ...billed(other.requests().filter((request) => !isChild(request))),
  });
});

test("the server behind Codex's terminal and editors resumes the thread, and shows its history", async () => {
  const other = await machine([]);
  const args = ["session", "resume", parents.dsh, "--agent", "codex", "--json"];
  const { agentSessionId } = JSON.parse(await other.trajectory(...args));
  const server = spawn("codex", ["app-server"], { env: other.env, stdio: ["pipe", "pipe", "ignore"] });
  const requests = [
    ["initialize", { clientInfo: { name: "test", version: "1" } }],
    ["thread/resume", { threadId: agentSessionId }],
  ];
  const answers = [];
  const askNext = () => {
    const [method, params] = requests[answers.length] ?? [];
    if (method) server.stdin.write(`${JSON.stringify({ id: answers.length + 1, method, params })}\n`);
    else server.stdin.end();
  };
  askNext();
  for await (const line of createInterface({ input: server.stdout })) {
    const answer = JSON.parse(line);
    if (answer.id && answers.push(answer)) askNext();
  }
  expect(answers[1].error).toBeUndefined();
  const shown = answers[1].result.thread.turns.map(({ items }) =>
    items.map((item) => item.text ?? item.content[0].text),
  );
  expect(shown).toEqual([
    ["Prompt one.", "Answer one."],
    ["Prompt two.", "Answer two."],
  ]);
});

test.each(["vercel-ai", "openai-agents"])("the %s example continues a fork", async (framework) => {
  const { seq } = await firstAnswerOf(parents.codex);
  const fork = JSON.parse(
    await scene.trajectory("session", "fork", parents.codex, "--after-event", `${seq}`, "--json"),
  );
  const model = await scene.model([{ text: "Answer three." }]);
  const program = join(import.meta.dirname, "../../examples", framework, "continue-fork.ts");
  const { stdout } = await scene.run("node", [program, fork.id, "Prompt three."], {
    TRAJECTORY_URL: scene.url,
    OTEL_EXPORTER_OTLP_ENDPOINT: scene.url,
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: "dummy",
  });
  expect(stdout).toBe("Answer three.\n");
  expect(spoken(model.exchanges[0])).toEqual([...whole("one"), "Prompt three."]);
  expect(await scene.report(fork.id)).toMatchObject({
    user_messages: 1,
    tool_calls: 0,
    tool_results: 0,
    ...billed(model.exchanges),
  });
  expect(spoken({ messages: await scene.context(fork.id) })).toEqual([
    ...whole("one"),
    "Prompt three.",
    "Answer three.",
  ]);
});

const recorded = ["compaction", "denial-and-interrupt", "rewind"]
  .map((name) => join(samples, "claude-code", `${name}.jsonl`))
  .filter((path) => existsSync(path));

test.each(["", ...recorded])("a Claude Code session goes on in Codex %s", async (sample) => {
  const path = sample || join(scene.home, "claude.jsonl");
  if (!sample) await writeFile(path, jsonl(claudeLog()));
  const [{ sessionId: parent }] = JSON.parse(await scene.trajectory("import", path, "--json"));
  const before = await scene.events(parent);
  const [, second] = before.filter(({ type, restoredAway }) => type === "user.message" && !restoredAway);
  const point = before.findLast(
    ({ seq, type }) => seq < second.seq && /^(?:agent\.message|tool\.result)$/.test(type),
  );
  const other = await machine(turn("codex", "three"));
  const { sessionId } = await other.resume(parent, "codex", "Prompt three.", "--after-event", point.id);

  const [{ messages }] = other.requests();
  const history = (await scene.context(parent, point.id)).filter(({ role }) => role !== "system");
  expect(history.length).toBeGreaterThan(1);
  const start = messages.findIndex(({ text }) => text === history[0].text);
  expect(messages.slice(start, start + history.length)).toEqual(history);
  expect(messages.map(({ text }) => text)).not.toContain(second.data.content);
  expect(await scene.report(sessionId)).toMatchObject({
    user_messages: 1,
    tool_calls: 1,
    ...billed(other.requests()),
  });
  expect(await scene.events(parent)).toEqual(before);
});

test("each run opens in the viewer as its story", () => scene.expectStories());
