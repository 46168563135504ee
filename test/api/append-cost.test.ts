import { localCaller } from "@trajectory/core/auth";
import { parseBatch } from "@trajectory/core/events";
import { decideApproval, decisionId } from "@trajectory/core/log";
import { createRuntime } from "@trajectory/core/runtime";
import { createApp } from "@trajectory/functions/api";
import { afterAll, describe, expect, it } from "vitest";
import { message, messages } from "../support/api.ts";
import { intercept } from "../support/faults.ts";
import { startTestServer } from "../support/server.ts";

const server = await startTestServer();
afterAll(() => server.close());

/** Function instances on the server's storage, and what they have asked of the log table. */
function instances(count: number) {
  const used = { puts: 0, queries: 0, recordsRead: 0 };
  const backends = intercept(server.runtime.backends, async ({ store, method }, perform) => {
    const result = await perform();
    if (store !== "commits") return result;
    used[method === "put" ? "puts" : "queries"]++;
    for (const { first, last } of result.commits ?? []) used.recordsRead += last - first + 1;
    return result;
  });
  return {
    used,
    runtimes: Array.from({ length: count }, () => createRuntime(backends, server.runtime.config)),
  };
}

describe("appends over three instances in turn", () => {
  /** Appends 30 events one by one, and then each again, which must add nothing. */
  async function appendInTurn(id: string, hintOf: (lastSeq: number) => unknown, count = 3) {
    const { used, runtimes } = instances(count);
    const apps = runtimes.map((runtime) => createApp(runtime, { auth: false }));
    let head = { seq: 0 };
    const send = async (at: number) => {
      const init = { method: "POST", body: JSON.stringify(message(`m${at % 30}`)) };
      const response = await apps[at % count].request(
        `/v1/sessions/${id}/events?seenSeq=${hintOf(head.seq)}`,
        init,
      );
      const answer = await response.json();
      expect(answer.events).toEqual([{ id: `m${at % 30}`, seq: (at % 30) + 2, duplicate: at >= 30 }]);
      head = answer.head;
    };
    for (let at = 0; at < 30; at++) await send(at);
    const cost = { ...used };
    for (let at = 31; at < 40; at++) await send(at);
    return cost;
  }

  it("take one put and one query each when the client passes on the head", async () => {
    // The third instance needs one more query, to learn the ids from before the head that it first reads.
    expect(await appendInTurn("honest", (seq) => seq)).toMatchObject({ puts: 30, queries: 31 });
  });

  it("collide once on each instance when there is no hint", async () => {
    expect((await appendInTurn("none", () => "")).puts).toBeLessThanOrEqual(33);
  });

  it("still take no query when one instance gets them all", async () => {
    expect(await appendInTurn("warm", (seq) => seq, 1)).toMatchObject({ puts: 30, queries: 1 });
  });

  it.each([
    ["old", () => 1],
    ["ahead", (seq) => seq + 1],
    ["huge", () => "1e300"],
    ["negative", () => -5],
    ["text", () => "head"],
  ])("store the same with a hint that is %s", async (name, hintOf) => {
    await appendInTurn(name, hintOf);
    expect((await server.api.events(name)).slice(1).map(({ id }) => id)).toEqual(
      messages("m", 30, 0).map(({ id }) => id),
    );
  });
});

describe("a decision", () => {
  const ask = { id: "ask", type: "tool.approval.requested" };
  const decide = ({ log }, sessionId: string) =>
    decideApproval(log, { sessionId, approvalId: "ask", caller: localCaller, decision: "allowed" });

  async function lengthen(sessionId: string, count: number) {
    for (let from = 0; from < count; from += 100)
      await server.api.append(sessionId, messages("m", 100, from));
    await server.runtime.projector.project(sessionId);
  }

  it("reads no more of a long session than of a short one, to be made or refused", async () => {
    const costs = [];
    for (const count of [1000, 5000]) {
      const id = `of-${count}`;
      await server.api.append(id, ask);
      await lengthen(id, count);
      const { used, runtimes } = instances(2);
      await decide(runtimes[0], id);
      await expect(decide(runtimes[1], id)).rejects.toMatchObject({ code: "already_decided" });
      costs.push(used);
    }
    expect(costs[1].queries).toBeLessThanOrEqual(costs[0].queries);
    expect(costs[1].recordsRead).toBeLessThanOrEqual(costs[0].recordsRead);
  });

  it("is made although the agent has taken its id for a claim of its own", async () => {
    const data = { approvalId: "ask", decision: "allowed", decidedBy: "local" };
    const claims = [0, 1, 2].map((n) => ({ id: decisionId("ask", n), type: "tool.approval.resolved", data }));
    await server.api.append("taken", [ask, ...claims]);
    const { events } = await decide(server.runtime, "taken");
    expect(events).toEqual([{ id: decisionId("ask", 3), seq: 6, duplicate: false }]);
    await expect(decide(server.runtime, "taken")).rejects.toMatchObject({ code: "already_decided" });
  });

  it.each(["this release", "release 0.1.0"])(
    "is refused after one with a random id, behind a snapshot of %s",
    async (release) => {
      const sessionId = release.replaceAll(" ", "-");
      const { log, snapshots } = server.runtime;
      const decided = { type: "tool.approval.resolved", data: { approvalId: "ask", decision: "denied" } };
      const [request, decision] = parseBatch(JSON.stringify([ask, decided]), sessionId).events;
      await log.append({
        sessionId,
        caller: localCaller,
        events: [request, { ...decision, verified: true }],
      });
      await lengthen(sessionId, 1000);
      const snapshot = await snapshots.newest(await log.open(sessionId), () => true);
      expect(snapshot.index.scanDecisionsTo).toBe(3);
      if (release === "release 0.1.0")
        await snapshots.put({ ...snapshot, index: { ...snapshot.index, scanDecisionsTo: undefined } });
      await expect(decide(instances(1).runtimes[0], sessionId)).rejects.toMatchObject({
        code: "already_decided",
      });
    },
  );
});
