import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { answering, cases, expectOutcomes, rules, startRelay } from "./guarded-calls.ts";
import { agentScene, modulesFolder } from "./scene.ts";
import { billed, type ScriptedModel } from "./scripted-model.ts";

const scene = agentScene({ rules });

const touch = (id, name = id) => ({ calls: [{ id, name: "exec_command", input: { cmd: `touch ${name}` } }] });
const agents = (id, name, input) => ({ calls: [{ id, name, namespace: "multi_agent_v1", input }] });
const patch = "*** Begin Patch\n*** Add File: secret/key.txt\n+Text\n*** End Patch";
const inScript = 'await tools.exec_command({ cmd: "touch denied-in-script" })';
const childTask = "Make a file.";
const isChild = ({ messages }) => messages.some(({ role, text }) => role === "user" && text === childTask);

let model: ScriptedModel;
let relay: Awaited<ReturnType<typeof startRelay>>;
let parent = "";

beforeAll(async () => {
  relay = await startRelay(scene.url);
  const childScript = [
    touch("child", "denied-to-child"),
    { calls: [{ id: "script", name: "exec", input: inScript }] },
    { text: "I could not." },
  ];
  const script = [
    ...cases.slice(0, -1).map((name) => touch(name)),
    { calls: [{ id: "patch", name: "apply_patch", input: patch }] },
    agents("spawn", "spawn_agent", { message: childTask }),
    ({ messages }) => {
      const { agent_id } = JSON.parse(messages.findLast(({ role }) => role === "result").text);
      return agents("wait", "wait_agent", { targets: [agent_id] });
    },
    () => {
      relay.down();
      return touch("outage");
    },
    { text: "Done." },
  ];
  model = await scene.model((request) => {
    const step = (isChild(request) ? childScript : script).shift();
    return typeof step === "function" ? step(request) : step;
  });
  await mkdir(join(scene.home, ".codex"));
  await writeFile(
    join(scene.home, ".codex/config.toml"),
    `model = "gpt-5.5"
     model_provider = "scripted"
     sandbox_mode = "workspace-write"
     check_for_update_on_startup = false
     features.code_mode = true
     analytics.enabled = false
     projects."${scene.project}".trust_level = "trusted"
     model_providers.scripted = { name = "scripted", base_url = "${model.url}", wire_api = "responses", env_key = "KEY" }`,
  );
  await scene.trajectory("setup", "codex", "--guard", "--write", "--url", relay.url);
  // Nobody is there to trust the hook that setup wrote.
  const args = ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "Do the work."];
  const running = scene.run(join(modulesFolder, ".bin/codex"), args, {
    KEY: "dummy",
    TRAJECTORY_KEY: "agent-key",
  });
  parent = /session id: (\S+)/.exec((await answering(scene.url, running)).stderr)[1];
  await scene.trajectory("import", join(scene.home, ".codex/sessions"));
});

test("only the call that no rule stops and the one that a person allows are run", () => {
  expect(relay.keys()).toEqual(["agent-key"]);
  expectOutcomes(scene.project, model.exchanges.at(-1));
  for (const name of ["secret", "denied-in-script", "denied-to-child"])
    expect(existsSync(join(scene.project, name))).toBe(false);
});

test("with the rollout imported, each call and each denial counts once", async () => {
  expect(await scene.report(parent)).toMatchObject({
    user_messages: 1,
    tool_calls: 9,
    tool_results: 9,
    approvals_denied: 5,
    calls_despite_denial: 0,
    decisions: { pending: 0 },
    ...billed(model.exchanges.filter((exchange) => !isChild(exchange))),
  });
});

test("a subagent's calls, also from a script, are guarded in the subagent's session", async () => {
  const { sessions } = await scene.get("/sessions");
  expect(sessions).toHaveLength(2);
  const child = sessions.find(({ id }) => id !== parent).id;
  const proposals = (await scene.events(child)).filter(({ data }) => data.name === "guard");
  expect(proposals.filter(({ data }) => data.guard.rule === "never")).toHaveLength(2);
  expect(await scene.report(child)).toMatchObject({ tool_results: 2, approvals_denied: 2, not_enforced: [] });
});

test("each run opens in the viewer as its story", () => scene.expectStories());
