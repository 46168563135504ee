import { existsSync } from "node:fs";
import { readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { agentScene, modulesFolder } from "./scene.ts";
import { billed, type ScriptedModel } from "./scripted-model.ts";

const scene = agentScene();

const bash = (id, command, more = {}) => ({ id, name: "bash", input: { command, description: id, ...more } });
const childTask = "Count the files.";
const isChild = ({ messages }) => messages.some(({ role, text }) => role === "user" && text === childTask);
/** The request for a session's title is not part of its conversation, and the log does not hold its usage. */
const isTitle = ({ tools }) => tools.length === 0;
const isParent = (request) => !isChild(request) && !isTitle(request);

const childScript = [{ calls: [bash("count", "ls")] }, { text: "One file." }];
const script = [
  {
    reasoning: "Look first.",
    text: "Looking.",
    calls: [bash("works", "echo fine"), bash("fails", "exit 3")],
  },
  {
    calls: [
      { id: "write", name: "write", input: { file_path: "written.txt", content: "Text" } },
      { id: "edit", name: "edit", input: { file_path: "missing.txt", old_string: "a", new_string: "b" } },
    ],
  },
  { calls: [bash("blocked", "touch blocked.txt")] },
  {
    calls: [
      bash("unanswered", "touch unanswered.txt", {
        sandbox_permissions: "danger-full-access",
        justification: "Try",
      }),
    ],
  },
  {
    calls: [
      {
        id: "spawn",
        name: "subagent",
        input: { description: "Count", prompt: childTask, run_in_background: false },
      },
    ],
  },
  { text: "Done." },
  { text: "A plain answer." },
];

let model: ScriptedModel;
let parent = "";

beforeAll(async () => {
  model = await scene.model((request) =>
    isTitle(request) ? { text: "Some work" } : (isChild(request) ? childScript : script).shift(),
  );
  async function dsh(patches, task) {
    const path = join(scene.home, "patch.yml");
    await writeFile(path, JSON.stringify(patches));
    await scene.run(join(modulesFolder, ".bin/dsh"), ["--profile", "headless", "--patch", path, task], {
      DEEPSEEK_BASE_URL: model.url,
      DEEPSEEK_API_KEY: "dummy",
      DSH_TELEMETRY_DISABLED: "1",
    });
  }
  const plugin = (config) => ({
    insert: [{ id: "test", name: join(import.meta.dirname, "dsh-plugin.mjs"), config }],
  });

  await scene.watching("dsh", async () => {
    await dsh([plugin({})], "Do the work.");
    const paths = await readdir(join(scene.home, ".dsh/sessions"), { recursive: true });
    parent = /session-[\da-f-]{36}/.exec(paths.join())[0];
    const resume = { sessionId: parent, text: "A second turn." };
    await dsh([{ id: "headless-runner", disabled: true }, plugin({ resume })], "Unused.");
  });
});

const childOf = async () => (await scene.get("/sessions")).sessions.find(({ id }) => id !== parent);

test("the report equals the script, and what happened to the files", async () => {
  expect([...script, ...childScript]).toEqual([]);
  const files = ["written.txt", "missing.txt", "blocked.txt", "unanswered.txt"];
  expect(files.filter((name) => existsSync(join(scene.project, name)))).toEqual(["written.txt"]);
  expect(await scene.report(parent)).toMatchObject({
    user_messages: 2,
    tool_calls: 7,
    tool_results: 7,
    tool_failures: 4,
    // The log shows a plugin's refusal only as a failure, so this is the approval that nobody could answer.
    approvals_denied: 1,
    calls_despite_denial: 0,
    files_modified: ["written.txt"],
    errors: 0,
    ...billed(model.exchanges.filter(isParent)),
  });
});

test("the subagent is a session of its own", async () => {
  await expect.poll(childOf).toMatchObject({ parentId: parent, relation: "subagent" });
  expect(await scene.report((await childOf()).id)).toMatchObject({
    user_messages: 0,
    tool_calls: 1,
    tool_failures: 0,
    ...billed(model.exchanges.filter(isChild)),
  });
});

test("the context at each model call is what the model was sent", async () => {
  await scene.expectContexts(parent, model.exchanges.filter(isParent));
  await scene.expectContexts((await childOf()).id, model.exchanges.filter(isChild));
});

test("importing the logs adds nothing to what watch sent", async () => {
  const outcomes = JSON.parse(await scene.trajectory("import", join(scene.home, ".dsh/sessions"), "--json"));
  expect(outcomes).toMatchObject([{ added: 0 }, { added: 0 }]);
});

test("each run opens in the viewer as its story", () => scene.expectStories());
