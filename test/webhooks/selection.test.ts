import { dayMs, limits } from "@trajectory/core";
import { expect, it, onTestFinished } from "vitest";
import { messages } from "../support/api.ts";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";
import { ask, failure, startService } from "./service.ts";

const claimed = (id: string, approvalId: string) => ({
  id,
  type: "tool.approval.resolved",
  data: { approvalId, decision: "allowed", decidedBy: "ada" },
});

it("queues nothing for ordinary events, or for a topic that no webhook takes", async () => {
  const { api, queue, settle } = await startService({ webhook: { on: ["approval.requested"] } });
  await api.append("s", [...messages("m", 3), { type: "tool.call", data: { tool: "bash" } }, failure("e")]);
  await settle();
  expect(queue.sent).toEqual([]);
});

it("announces what waits, and no decision that an agent only claims of a live request", async () => {
  const { api, receiver, heard, clock } = await startService();
  const recorded = (id: string) => ask(id, "ls", { live: false });
  await api.append("s", [recorded("settled"), claimed("d1", "settled"), recorded("waits"), ask("live")]);
  clock.advance(1);
  await api.append("s", [claimed("d2", "waits"), claimed("d3", "live"), claimed("d4", "absent")]);
  expect(await heard()).toEqual([
    "approval.requested live",
    "approval.requested waits",
    "approval.resolved d2",
  ]);
  expect(receiver.bodies().find(({ data }) => data.decision).data).toMatchObject({
    decidedBy: "ada",
    verified: false,
  });
});

it("is silent about old history, what a fork inherits and what a rebuild reads again", async () => {
  const { server, api, queue, heard } = await startService();
  const timestamp = Date.now() - dayMs;
  await api.append("s", [
    failure("old", { timestamp }),
    { ...ask("past", "ls", { live: false }), timestamp },
  ]);
  await api.append("s", [failure("new"), { ...ask("slow-clock"), timestamp }]);
  const expected = ["approval.requested slow-clock", "error.occurred new"];
  expect(await heard()).toEqual(expected);

  queue.sent.length = 0;
  await api.post("/v1/sessions/s/fork", { afterEvent: "slow-clock", id: "fork" });
  server.runtime.projector.sliceRecordsMax = 2;
  await server.runtime.projector.rebuild("s");
  expect(await heard()).toEqual(expected);
  expect(queue.sent).toEqual([]);
});

it("neither replays nor rebuilds anything when a webhook is added", async () => {
  const data = await temporaryFolder();
  onTestFinished(() => removeFolder(data));
  const before = await startTestServer({ data });
  await before.api.append("s", [failure("earlier"), ask("waiting")]);
  await before.stream.settled();
  const entry = await before.runtime.catalog.get("s");
  await before.close();

  const { server, api, heard } = await startService({ data });
  expect(await heard()).toEqual([]);
  expect(await server.runtime.catalog.get("s")).toEqual(entry);
  // An upgrade at the same time does rebuild, and only what is new is announced.
  await server.runtime.catalog.update("s", () => ({ rules: "older" }));
  await api.append("s", failure("later"));
  expect(await heard()).toEqual(["error.occurred later"]);
});

it("holds a runaway agent back, says so once, and lets other sessions and topics through", async () => {
  const { api, receiver, clock, heard, settle } = await startService();
  const storm = (name: string, count: number) =>
    Array.from({ length: count }, (_, n) => failure(`${name}${n}`));
  await api.append("runaway", storm("a", 500));
  await settle();
  await api.append("runaway", [failure("more"), ask("urgent")]);
  await api.append("calm", failure("calm"));
  const first = await heard();
  expect(first.filter((line) => line.startsWith("error.occurred a"))).toHaveLength(
    limits.webhookSessionMessagesMax,
  );
  expect(first.filter((line) => !line.startsWith("error.occurred a"))).toEqual([
    "approval.requested urgent",
    "error.occurred calm",
    "messages.held_back error.occurred",
  ]);

  for (const name of ["b", "c", "d"]) await api.append(name, storm(name, 15));
  expect(await heard()).toHaveLength(limits.webhookMessagesMax + 2);

  receiver.requests.length = 0;
  clock.advance(limits.webhookWindowMs);
  await api.append("runaway", failure("next"));
  expect(await heard()).toEqual(["error.occurred next"]);
});
