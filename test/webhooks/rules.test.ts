import { dayMs } from "@trajectory/core";
import { expect, it } from "vitest";
import { messages } from "../support/api.ts";
import { startService } from "./service.ts";

const rules = [
  { name: "status", match: { command: "git status" }, action: "allow" },
  { name: "no-force", match: { command: "--force" }, action: "deny" },
  { name: "deploys", match: { command: "deploy" }, action: "ask" },
  { name: "system", match: { path: "/etc/**" }, action: "notify" },
];

const bash = (callId: string, command: string) => ({ callId, tool: "bash", params: { command } });
const logged = (data, more = {}) => ({ id: `call-${data.callId}`, type: "tool.call", data, ...more });
const result = ({ callId }) => ({
  type: "tool.result",
  data: { toolCallId: `call-${callId}`, status: "success" },
});

async function start(webhook = {}) {
  const service = await startService({ config: { rules }, webhook });
  return {
    ...service,
    propose: async (call) => (await service.api.post("/v1/sessions/s/guard", call)).body,
    async matches() {
      await service.settle();
      const said = ({ type, data: { rule } }) =>
        `${type} ${rule.name}${rule.enforced ? "" : ", not enforced"}`;
      return service.receiver.bodies().map(said).sort();
    },
  };
}

it("announces a guarded match once, also when the agent's log tells of the call before or after", async () => {
  const { api, propose, matches, settle, releaseDelayed } = await start();
  const [early, late] = [bash("1", "make deploy"), bash("2", "git push --force")];
  await api.append("s", logged(early));
  await settle();
  for (const call of [early, late, late, bash("3", "git status"), bash("4", "ls")]) await propose(call);
  await api.append("s", messages("m", 50));
  await settle();
  await api.append("s", [logged(late), result(late)]);
  await settle();
  await releaseDelayed();
  expect(await matches()).toEqual([
    "approval.requested deploys",
    "rule.matched deploys",
    "rule.matched no-force",
  ]);
});

it("announces a match that went past the guard as not enforced, unless it is old history", async () => {
  const { api, propose, matches, releaseDelayed } = await start();
  const [old, ran] = [bash("1", "make deploy"), bash("2", "git push --force")];
  const write = { callId: "3", tool: "write_file", params: { path: "hosts" } };
  await api.append("s", [
    { type: "session.created", data: { config: { cwd: "/etc" } } },
    ...[logged(old, { timestamp: Date.now() - dayMs }), result(old), logged(ran), result(ran)],
    ...[logged(write), logged(bash("4", "git status"))],
  ]);
  expect(await matches()).toEqual(["rule.matched no-force, not enforced"]);
  // A call with no result had a moment in which to be proposed.
  await releaseDelayed();
  await propose({ ...bash("5", "make deploy"), outage: { at: Date.now() - dayMs } });
  expect(await matches()).toEqual(
    ["deploys", "no-force", "system"].map((name) => `rule.matched ${name}, not enforced`),
  );
});

it("announces only the blocked call of a Codex script, and not the script", async () => {
  const { api, propose, matches } = await start();
  const script = {
    callId: "1",
    tool: "exec",
    params: 'await tools.exec_command({ cmd: "git push --force" })',
  };
  await propose(bash("inner", "git push --force"));
  await api.append("s", [logged(script), result(script)]);
  expect(await matches()).toEqual(["rule.matched no-force"]);
});

it("tells a Slack channel of an ask once, with its rule and deadline, and of the denial at that deadline", async () => {
  const { receiver, propose, clock, settle } = await start({ format: "slack" });
  const call = { ...bash("1", "make deploy"), waitSeconds: 30 };
  await propose(call);
  await settle();
  clock.advance(31_000);
  expect(await propose(call)).toMatchObject({ timedOut: true });
  await settle();
  expect(receiver.bodies().map(({ blocks }) => blocks.map(({ text }) => text.text).join("\n"))).toEqual([
    expect.stringMatching(
      /waiting for approval.*Call: make deploy\nRule: deploys \(ask\)\nDenied unless .* UTC/s,
    ),
    expect.stringMatching(/was decided.*Decision: denied by rule:deploys/s),
  ]);
});
