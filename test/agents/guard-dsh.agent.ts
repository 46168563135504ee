import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { python } from "../python/interpreter.ts";
import { answering, cases, expectOutcomes, rules, startRelay } from "./guarded-calls.ts";
import { agentScene, modulesFolder } from "./scene.ts";
import { billed, type ScriptedModel } from "./scripted-model.ts";

const scene = agentScene({ rules });

const touch = (id, name = id) => ({
  calls: [{ id, name: "bash", input: { command: `touch ${name}`, description: "Make a file" } }],
});
const isTitle = ({ tools }) => tools.length === 0;
const work = ({ exchanges }: ScriptedModel) => exchanges.filter((exchange) => !isTitle(exchange));

let relay: Awaited<ReturnType<typeof startRelay>>;
let guarded: ScriptedModel;
let first = "";

const modelOf = (script) =>
  scene.model((request) => {
    const step = isTitle(request) ? { text: "Some work" } : script.shift();
    return typeof step === "function" ? step() : step;
  });

const dsh = (model: ScriptedModel, ...args: string[]) =>
  scene.run(
    join(modulesFolder, ".bin/dsh"),
    ["--profile", "headless", "--patch", ".dsh/cordis.patch.yml", ...args],
    {
      DEEPSEEK_BASE_URL: model.url,
      DEEPSEEK_API_KEY: "dummy",
      TRAJECTORY_KEY: "agent-key",
      DSH_TELEMETRY_DISABLED: "1",
    },
  );

beforeAll(async () => {
  relay = await startRelay(scene.url);
  const outage = () => {
    relay.down();
    return touch("outage");
  };
  guarded = await modelOf([...cases.slice(0, -1).map((name) => touch(name)), outage, { text: "Done." }]);
  await scene.trajectory("setup", "dsh", "--guard", "--write", "--url", relay.url);
  await answering(scene.url, dsh(guarded, "Do the work."));
  first = (await scene.get("/sessions")).sessions[0].id;
});
afterAll(() => relay.down());

test("only the call that no rule stops and the one that a person allows are run", () => {
  expect(relay.keys()).toEqual(["agent-key"]);
  expectOutcomes(scene.project, work(guarded).at(-1));
});

test("the plugin takes no messages unless it is told to", async () => {
  expect((await scene.get(`/sessions/${first}/listener`)).listener).toBeNull();
});

test("a misspelt setting stops the harness, rather than leave it unguarded", async () => {
  const patch = join(scene.home, "misspelt.yml");
  await writeFile(patch, JSON.stringify([{ id: "trajectory", config: { gaurd: true } }]));
  const model = await modelOf([touch("unguarded"), { text: "Done." }]);
  await expect(dsh(model, "--patch", patch, "Do the work.")).rejects.toThrow("gaurd");
  expect(model.exchanges).toEqual([]);
});

describe("a harness that stays up and takes messages", () => {
  let model: ScriptedModel;
  let running: ReturnType<typeof dsh>;
  const listenerOf = async (id) => (await fetch(`${scene.url}/v1/sessions/${id}/listener`)).json();

  beforeAll(async () => {
    await relay.up();
    await scene.trajectory("setup", "dsh", "--guard", "--messages", "--write", "--url", relay.url);
    const config = { sessionId: "sess_abc123", text: "First turn." };
    const patch = join(scene.home, "stay.yml");
    const stay = { id: "stay", name: join(import.meta.dirname, "dsh-stay.mjs"), config };
    await writeFile(patch, JSON.stringify([{ id: "headless-runner", disabled: true }, { insert: [stay] }]));
    const answers = ["First answer.", "Second answer.", "Split by feature.", "Anew."].map((text) => ({
      text,
    }));
    model = await modelOf([answers[0], answers[1], touch("again", "denied-in-fork"), answers[2], answers[3]]);
    running = dsh(model, "--patch", patch, "Unused.");
    running.catch(() => undefined);
    await vi.waitUntil(async () => (await listenerOf("sess_abc123")).listener, {
      timeout: 60_000,
      interval: 250,
    });
  });
  afterAll(() => void running.child.kill());

  test("first sends what the last one could not before it ended, and each call and denial counts once", async () => {
    await expect
      .poll(() => scene.report(first))
      .toMatchObject({
        user_messages: 1,
        tool_calls: 6,
        tool_results: 6,
        approvals_denied: 4,
        calls_despite_denial: 0,
        decisions: { pending: 0 },
        ...billed(work(guarded)),
      });
    await scene.expectContexts(first, work(guarded));
  });

  test("answers `session send`, and the message is recorded once", async () => {
    await expect
      .poll(() => scene.events("sess_abc123"))
      .toContainEqual(expect.objectContaining({ type: "agent.message" }));
    const answer = await scene.trajectory("session", "send", "sess_abc123", "Second turn.", "--wait", "60s");
    expect(answer).toBe("Second answer.\n");
    expect(await scene.report("sess_abc123")).toMatchObject({ user_messages: 2 });
  });

  test("answers in a fork, as in the specification's Python example, and guards it too", async () => {
    const example = `from dsh import DSHClient
import sys
client = DSHClient(base_url=sys.argv[1])
session = client.get_session("sess_abc123")
forked = session.fork(after_event=session.get_trajectory(event_type="agent.message")[0].id)
response = forked.send("换一种方式重构，按功能分文件", wait=90)
print(forked.id, forked.parent_id, response.data["content"], sep="\\n")`;
    const [fork, parent, answer] = (await python(["-c", example, scene.url])).stdout.split("\n");
    expect([parent, answer]).toEqual(["sess_abc123", "Split by feature."]);
    const said = work(model)
      .at(-1)
      .messages.map(({ text }) => text);
    expect(said).toEqual(
      expect.arrayContaining(["First turn.", "First answer.", "换一种方式重构，按功能分文件"]),
    );
    expect(said).not.toContain("Second turn.");
    expect(existsSync(join(scene.project, "denied-in-fork"))).toBe(false);
    await expect
      .poll(() => scene.report(fork))
      .toMatchObject({
        user_messages: 1,
        tool_calls: 1,
        approvals_denied: 1,
        ...billed(work(model).slice(2)),
      });
  });

  test("after a restore, answers without what was set aside", async () => {
    const kept = (await scene.events("sess_abc123")).find(({ type }) => type === "agent.message");
    await scene.trajectory("session", "restore", "sess_abc123", "--to-event", kept.id);
    expect(await scene.trajectory("session", "send", "sess_abc123", "Again.", "--wait", "60s")).toBe(
      "Anew.\n",
    );
    const said = work(model)
      .at(-1)
      .messages.map(({ text }) => text);
    expect(said).toEqual(expect.arrayContaining(["First answer.", "Again."]));
    expect(said).not.toContain("Second turn.");
  });

  test("stops listening when it ends, and leaves nothing for an import to add", async () => {
    running.child.kill();
    expect((await running).stderr).toBe("");
    expect((await listenerOf("sess_abc123")).listener).toBeNull();
    const outcomes = JSON.parse(
      await scene.trajectory("import", join(scene.home, ".dsh/sessions"), "--json"),
    );
    expect(outcomes).toMatchObject(Array(4).fill({ added: 0 }));
  });
});

test("each run opens in the viewer as its story", () => scene.expectStories());
