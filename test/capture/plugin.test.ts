/** The DeepSeek Harness plugin with an agent's key, in a stand-in for the harness. test/agents has the real one. */
import { join } from "node:path";
import { apply } from "@trajectory/cli/dsh-plugin";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { forward, scriptedServer } from "../sdk/scripted-server.ts";
import { dshHeader } from "./logs.ts";
import { homeAt, recording } from "./recording.ts";

const rules = [{ name: "deploys", match: { command: "deploy" }, action: "ask" }];
const scene = recording({ auth: true, config: { rules } });
let [agent, person] = [{}, {}];
const stops = [];

beforeAll(async () => {
  [agent, person] = [await scene.server.as("bot", "agent"), await scene.server.as("ann", "member")];
  const env = { ...homeAt(join(scene.folder, "home")), TRAJECTORY_KEY: agent.key };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
});
afterEach(() => Promise.all(stops.splice(0).map((stop) => stop())));
afterAll(() => vi.unstubAllEnvs());

function harnessWith(id, settings) {
  const listeners = {};
  const followups = [];
  const agents = {
    get: () => undefined,
    resume: async ({ resumeSessionId }) => ({
      agent: { followup: ({ content }) => followups.push([resumeSessionId, content[0].text]) },
    }),
  };
  const harness = {
    on: (name, listener) => (listeners[name] = listener),
    effect: (start) => stops.push(start()),
    get: (name) => (name === "agents" ? agents : { currentSelection: () => ({}) }),
  };
  apply(harness, { url: scene.server.url, ...settings });
  const session = { id, header: { ...dshHeader(id, 0), cwd: scene.folder }, events: [] };
  listeners["session/created"](session);
  let seq = 0;
  const add = (type, data) =>
    listeners["session/event"](session, { type, seq: seq++, time: Date.now(), data });
  add("user/message", { id: "m", content: "Go.", source: { kind: "user" } });

  /** Every call has the same id, as with some models. */
  async function call(command) {
    const [callId, name] = ["call_0", "bash"];
    add("tool/call", { callId, name, arguments: JSON.stringify({ command }) });
    const execution = { callId, name, arguments: { command }, agent: { session } };
    const { kind } = await listeners["tools/pre-execute"](execution, async () => ({ kind: "allow" }));
    add("tool/result", { message: { source: { callId }, content: "" } });
    return kind;
  }
  return { call, followups };
}

test("a person's yes covers one call, though the model repeats its id", async () => {
  const { call } = harnessWith("repeats", { guard: true });
  for (const [decision, kind] of [
    ["allowed", "allow"],
    ["denied", "deny"],
  ]) {
    const calling = call("./deploy");
    const waiting = () => person.all("/v1/approvals", "approvals");
    await expect.poll(waiting).toHaveLength(1);
    await person.post(`/v1/sessions/repeats/approvals/${(await waiting())[0].id}`, { decision });
    expect(await calling).toBe(kind);
  }
  expect(await scene.report("repeats")).toMatchObject({
    tool_calls: 2,
    approvals_requested: 2,
    approvals_denied: 1,
    unguarded_calls: [],
  });
});

test("a check that fails denies, unless failOpen lets the call run, and then that is recorded", async () => {
  let refusing = true;
  const { url } = await scriptedServer((request) =>
    refusing && request.url.includes("/guard") ? { status: 401 } : forward(scene.server.url, request),
  );
  expect(await harnessWith("closed", { url, guard: true }).call("ls")).toBe("deny");
  const { call } = harnessWith("open", { url, guard: true, failOpen: true, waitSeconds: 0 });
  expect(await call("./deploy first")).toBe("allow");
  refusing = false;
  expect(await call("./deploy second")).toBe("deny");
  expect(await scene.report("open")).toMatchObject({
    tool_calls: 2,
    unguarded_calls: [{ summary: "./deploy first", rule: "deploys" }],
  });
});

test("it takes a member's message in that member's fork", async () => {
  const { followups } = harnessWith("chat", { messages: true });
  await expect.poll(async () => (await person.get("/v1/sessions/chat/listener")).body.listener).toBeTruthy();
  const afterEvent = (await scene.events("chat", "user.message"))[0].id;
  await person.post("/v1/sessions/chat/fork", { afterEvent, id: "hers" });
  await person.append("hers", { type: "user.message", data: { content: "Otherwise." } });
  await expect.poll(() => followups).toEqual([[expect.stringMatching(/^hers\.resumed-/), "Otherwise."]]);
});
