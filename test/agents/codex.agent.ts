import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { agentScene, modulesFolder } from "./scene.ts";
import { billed, type ScriptedModel } from "./scripted-model.ts";

const scene = agentScene();

const shell = (id, cmd, more = {}) => ({ id, name: "exec_command", input: { cmd, ...more } });
const patch = (path) => `*** Begin Patch\n*** Add File: ${path}\n+Text\n*** End Patch`;
const agents = (id, name, input) => ({ id, name, namespace: "multi_agent_v1", input });
const childTask = "Count the files.";
const isChild = ({ messages }) => messages.some(({ role, text }) => role === "user" && text === childTask);

const childScript = [{ calls: [shell("count", "ls")] }, { text: "Two files." }];
const script = [
  {
    reasoning: "Look first.",
    text: "Looking.",
    calls: [shell("works", "echo fine"), shell("fails", "exit 3")],
  },
  { calls: [{ id: "edit", name: "apply_patch", input: patch("edited.txt") }] },
  {
    calls: [
      {
        id: "script",
        name: "exec",
        input: `await tools.apply_patch(${JSON.stringify(patch("scripted.txt"))})`,
      },
    ],
  },
  { calls: [shell("blocked", "touch blocked.txt")] },
  { calls: [shell("forbidden", "touch forbidden.txt")] },
  {
    calls: [
      shell("unanswered", "touch unanswered.txt", {
        sandbox_permissions: "require_escalated",
        justification: "Try",
      }),
    ],
  },
  { calls: [agents("spawn", "spawn_agent", { message: childTask, fork_context: true })] },
  ({ messages }) => {
    const { agent_id } = JSON.parse(messages.findLast(({ role }) => role === "result").text);
    return { calls: [agents("wait", "wait_agent", { targets: [agent_id] })] };
  },
  { text: "Done." },
  { text: "A plain answer." },
  { text: "A summary for the compaction." },
  { text: "An answer after the compaction." },
];

let model: ScriptedModel;
let [parent, child] = ["", ""];

beforeAll(async () => {
  model = await scene.model((request) => {
    const step = (isChild(request) ? childScript : script).shift();
    return typeof step === "function" ? step(request) : step;
  });
  const home = join(scene.home, ".codex");
  await mkdir(join(home, "rules"), { recursive: true });
  await writeFile(
    join(home, "rules/test.rules"),
    'prefix_rule(pattern=["touch", "forbidden.txt"], decision="forbidden")',
  );
  const command = "if grep -q blocked.txt; then echo 'Not today' >&2; exit 2; fi";
  await writeFile(
    join(home, "hooks.json"),
    JSON.stringify({ hooks: { PreToolUse: [{ hooks: [{ type: "command", command }] }] } }),
  );
  await writeFile(
    join(home, "config.toml"),
    `model = "gpt-5.5"
     model_provider = "scripted"
     sandbox_mode = "workspace-write"
     check_for_update_on_startup = false
     features.code_mode = true
     # Without this tool Codex leaves its advice on plans out of the system prompt, but not out of the rollout.
     tools.update_plan.enabled = true
     analytics.enabled = false
     model_providers.scripted = { name = "scripted", base_url = "${model.url}", wire_api = "responses", env_key = "KEY" }`,
  );
  const codex = (...args) =>
    scene.run(join(modulesFolder, ".bin/codex"), ["exec", "--skip-git-repo-check", ...args], {
      KEY: "dummy",
    });

  await scene.watching("codex", async () => {
    // Nobody is there to trust the hook that this test wrote.
    const { stderr } = await codex("--dangerously-bypass-hook-trust", "Do the work.");
    parent = /session id: (\S+)/.exec(stderr)[1];
    await codex("resume", parent, "A second turn.");
    await codex("--config", "model_auto_compact_token_limit=100", "resume", parent, "A third turn.");
  });
  const results = (await scene.events(parent)).filter(({ type }) => type === "tool.result");
  child = results.find(({ id }) => id === "result:spawn").data.subagentSessionId;
});

test("the report equals the script, and what happened to the files", async () => {
  expect([...script, ...childScript]).toEqual([]);
  const files = ["edited", "scripted", "blocked", "forbidden", "unanswered"].map((name) =>
    join(scene.project, `${name}.txt`),
  );
  expect(files.filter((path) => existsSync(path))).toEqual(files.slice(0, 2));
  expect(await scene.report(parent)).toMatchObject({
    user_messages: 3,
    tool_calls: 9,
    tool_results: 9,
    tool_failures: 2,
    approvals_denied: 3,
    decisions: { by_rule: 3 },
    calls_despite_denial: 0,
    files_modified: files.slice(0, 2),
    errors: 0,
    ...billed(model.exchanges.filter((exchange) => !isChild(exchange))),
  });
});

test("the subagent is a session of its own, which counts only its own work", async () => {
  expect(await scene.get(`/sessions/${child}`)).toMatchObject({ parentId: parent });
  expect(await scene.report(child)).toMatchObject({
    user_messages: 0,
    tool_calls: 1,
    tool_failures: 0,
    ...billed(model.exchanges.filter(isChild)),
  });
});

test("the context at each model call is what the model was sent", async () => {
  const requests = model.exchanges.map(({ messages, reply }) =>
    // The rollout does not hold the instruction that asks for a compaction's summary.
    reply.text?.startsWith("A summary") ? { messages: messages.slice(0, -1) } : { messages },
  );
  await scene.expectContexts(
    parent,
    requests.filter((request) => !isChild(request)),
  );
  await scene.expectContexts(child, requests.filter(isChild));
});

test("importing the rollouts adds nothing to what watch sent", async () => {
  const outcomes = JSON.parse(
    await scene.trajectory("import", join(scene.home, ".codex/sessions"), "--json"),
  );
  expect(outcomes).toMatchObject([{ added: 0 }, { added: 0 }]);
});

test("each run opens in the viewer as its story", () => scene.expectStories());
