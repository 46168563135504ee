import { DSHClient } from "@trajectory/sdk";
import { afterEach, expect, test, vi } from "vitest";
import { scriptedServer } from "./scripted-server.ts";

// Only the SDK's own pauses move the clock, so that an hour of waiting takes a moment.
const clock = vi.hoisted(() => ({ now: 0 }));
vi.mock("node:timers/promises", () => ({
  setTimeout: async (ms) => {
    clock.now += ms;
  },
}));
afterEach(() => vi.restoreAllMocks());

/** A session whose request `r` is decided at `decidedAt`, and the times at which it is polled. */
async function waiting(decidedAt) {
  clock.now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => clock.now);
  const polls = [];
  const decision = { seq: 3, verified: true, data: { approvalId: "r", decision: "allowed" } };
  const { url, requests } = await scriptedServer(({ url }) => {
    if (url.endsWith("/r")) return { body: { id: "r", seq: 2, type: "tool.approval.requested" } };
    polls.push(clock.now);
    return { body: { events: clock.now >= decidedAt ? [decision] : [], nextCursor: null, head: { seq: 2 } } };
  });
  return { session: new DSHClient({ baseUrl: url, apiKey: "" }).session("s"), polls, requests };
}

test("a waiter holds no request open, and polls within 2 s in the first minute and within 10 s after it", async () => {
  const { session, polls, requests } = await waiting(300_000);
  expect((await session.waitForDecision("r")).allowed).toBe(true);
  const gaps = (from, to) =>
    polls.slice(1).flatMap((at, n) => (polls[n] >= from && polls[n] < to ? at - polls[n] : []));
  expect(Math.max(...gaps(0, 60_000))).toBeLessThanOrEqual(1500);
  expect(new Set(gaps(60_000, 300_000))).toEqual(new Set([9000]));
  expect(requests.filter(({ url }) => url.includes("wait="))).toEqual([]);
});

test("a decision made just before the deadline is seen, and one just after it is not", async () => {
  const inTime = await waiting(99_999);
  expect((await inTime.session.waitForDecision("r", { wait: 100 })).allowed).toBe(true);
  const late = await waiting(100_100);
  await expect(late.session.waitForDecision("r", { wait: 100 })).rejects.toMatchObject({ code: "timeout" });
});

test("a follower speeds up again after an event, and long polls when asked to", async () => {
  const { session, polls, requests } = await waiting(100_000);
  const events = session.follow();
  for (let n = 0; n < 2; n++) await events.next();
  expect(polls.at(-1) - polls.at(-2)).toBe(250);
  await session.follow({ longPoll: true }).next();
  expect(requests.at(-1).url).toContain("wait=25");
});
