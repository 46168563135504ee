import { TrajectoryError } from "@trajectory/core";
import { localCaller } from "@trajectory/core/auth";
import { describeSession, listApprovals, listSessions, stateAt } from "@trajectory/core/derived";
import { afterEach, beforeEach, expect, it } from "vitest";
import { message } from "../support/api.ts";
import { counting, intercept } from "../support/faults.ts";
import { append, openRig, type Rig } from "./rig.ts";

let rig: Rig;
beforeEach(async () => {
  rig = await openRig();
  await record(message("first"));
});
afterEach(() => rig.close());

const request = (id: string) => ({ id, type: "tool.approval.requested", data: { tool: "Bash" } });
const decision = (approvalId: string) => ({
  type: "tool.approval.resolved",
  data: { approvalId, decision: "allowed" },
});
const project = () => rig.coldFunction().projector.project("s");

async function record(events: unknown) {
  await append(rig.coldFunction(), "s", events);
  await project();
}

async function waiting() {
  const ids = [];
  let cursor: string | undefined;
  do {
    const page = await listApprovals(rig.coldFunction(), localCaller, 50, cursor);
    expect(page.items.length).toBeLessThanOrEqual(1000);
    ids.push(...page.items.map(({ id }) => id));
    cursor = page.next;
  } while (cursor);
  return ids;
}

async function counts() {
  const runtime = rig.coldFunction();
  const { items } = await listSessions(runtime, localCaller, { sort: "updated", limit: 1 });
  return [items[0], await describeSession(runtime, await runtime.log.open("s"))].map(
    (it) => it.pendingApprovals,
  );
}

it("lists a request, and drops it once decided, without waiting for a projection", async () => {
  await append(rig.coldFunction(), "s", request("ask"));
  expect([await waiting(), await counts()]).toEqual([["ask"], [1, 1]]);
  await project();
  expect([await waiting(), await counts()]).toEqual([["ask"], [1, 1]]);
  await append(rig.coldFunction(), "s", decision("ask"));
  expect([await waiting(), await counts()]).toEqual([[], [0, 0]]);
  await project();
  expect((await rig.coldFunction().catalog.waiting().next()).done).toBe(true);
  await append(rig.coldFunction(), "s", { type: "session.restored", data: { toEvent: "ask" } });
  expect(await waiting()).toEqual(["ask"]);
});

it("keeps a request listed that arrives at any storage call of a projection", async () => {
  for (let at = 1, arrived = true; arrived; at++) {
    await append(rig.coldFunction(), "s", message(`m${at}`));
    let calls = 0;
    arrived = false;
    const racing = intercept(rig.backends, async (_call, perform) => {
      if (++calls === at) {
        arrived = true;
        await append(rig.coldFunction(), "s", request(`ask${at}`));
      }
      return perform();
    });
    await rig.coldFunction(racing).projector.project("s");
    expect(await waiting()).toEqual(arrived ? [`ask${at}`] : []);
    await record(decision(`ask${at}`));
  }
});

it("costs an append nothing when it brings the decision too, and cannot fail it", async () => {
  const { backends, calls } = counting(rig.backends);
  await append(rig.coldFunction(backends), "s", [request("settled"), decision("settled")]);
  expect(calls).not.toContain("catalog.put");

  const throttled = intercept(rig.backends, async ({ store, method }, perform) => {
    if (store === "catalog" && method === "put")
      throw new TrajectoryError("overloaded", "throttled", "Throttled.");
    return perform();
  });
  await append(rig.coldFunction(throttled), "s", request("ask"));
  await project();
  expect(await waiting()).toEqual(["ask"]);
});

it("keeps a request waiting however many others come and go", async () => {
  const others = Array.from({ length: 1200 }, (_, n) => `other${n}`);
  const inBatches = async (events: object[]) => {
    for (let from = 0; from < events.length; from += 600) await record(events.slice(from, from + 600));
  };
  await record(request("early"));
  await inBatches(others.map(request));
  await record(request("late"));
  expect(await waiting()).toEqual(["early", ...others, "late"]);
  expect(await counts()).toEqual([1202, 1202]);

  await inBatches(others.map(decision));
  expect(await waiting()).toEqual(["early", "late"]);
  const runtime = rig.coldFunction();
  expect(await stateAt(runtime, await runtime.log.open("s"))).toMatchObject({
    pendingApprovals: [{ id: "early" }, { id: "late" }],
    omitted: { pendingApprovals: 0 },
  });
});
