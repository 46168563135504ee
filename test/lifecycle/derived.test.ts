import { TrajectoryError } from "@trajectory/core";
import { describeSession, entryKey, stateAt } from "@trajectory/core/derived";
import { runLifecycle } from "@trajectory/core/lifecycle";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { message, messages } from "../support/api.ts";
import { counting, intercept } from "../support/faults.ts";
import { append, bulky, idsIn, openRig, type Rig } from "./rig.ts";

let rig: Rig;
beforeEach(async () => {
  rig = await openRig();
});
afterEach(() => rig.close());

async function grow(id: string, count: number, batch: number) {
  const runtime = rig.coldFunction();
  for (let from = 1; from <= count; from += batch) {
    await append(runtime, id, messages("e", batch, from));
    await runtime.projector.project(id);
  }
}

async function keysOf(part: string) {
  const keys = [];
  for await (const { key } of rig.backends.data.list(`.dsh/sessions/s/${part}/`)) keys.push(key);
  return keys;
}

async function coldState(seq?: number) {
  const runtime = rig.coldFunction();
  return stateAt(runtime, await runtime.log.open("s"), seq);
}

describe("an append", () => {
  it("makes one storage call when the function is warm", async () => {
    await grow("s", 300, 100);
    const { backends, calls } = counting(rig.backends);
    const runtime = rig.coldFunction(backends);
    await append(runtime, "s", messages("warm-up", 20));
    calls.length = 0;
    await append(runtime, "s", messages("new", 20));
    expect(calls).toEqual(["commits.put"]);
  });

  it.each([
    ["inline", { type: "custom" }],
    ["in S3", { ...bulky("x"), id: undefined }],
  ])("that meets its own retry is stored once, with its commit %s", async (_name, event) => {
    const twice = intercept(rig.backends, async ({ method }, perform) =>
      ["put", "create"].includes(method) ? perform().then(perform) : perform(),
    );
    expect((await append(rig.coldFunction(twice), "s", event)).events).toMatchObject([
      { seq: 2, duplicate: false },
    ]);
    expect(await idsIn(rig.coldFunction(), "s")).toHaveLength(1);
  });

  it("that is not acknowledged is still found by repair", async () => {
    const lostAnswer = intercept(rig.backends, async ({ store, method }, perform) => {
      const result = await perform();
      if (store === "commits" && method === "put")
        throw new TrajectoryError("unavailable", "timed_out", "Timed out.");
      return result;
    });
    await expect(append(rig.coldFunction(lostAnswer), "s", message("a"))).rejects.toMatchObject({
      kind: "unavailable",
    });
    await runLifecycle(rig.coldFunction(), rig.deadline());
    expect((await rig.coldFunction().catalog.get("s")).listing.head.seq).toBe(2);
  });
});

describe("snapshots", () => {
  it("fall on multiples of the interval, and only the newest are kept", async () => {
    rig.configure({ storage: { snapshots: { interval: 4, max_snapshots: 3 } } });
    await grow("s", 18, 3);
    await append(rig.coldFunction(), "s", messages("burst", 30));
    await rig.coldFunction().projector.project("s");
    expect((await rig.coldFunction().catalog.get("s")).snapshots).toEqual([12, 16, 48]);
    expect(await keysOf("snapshots")).toHaveLength(3);
  });

  it.each([true, false])(
    "spare a cold function the session's past, and stay small (enabled: %s)",
    async (enabled) => {
      rig.configure({ storage: { snapshots: { enabled } } });
      await grow("s", 35_000, 1000);
      const { size } = (
        await rig.backends.data.list(".dsh/sessions/s/snapshots/")[Symbol.asyncIterator]().next()
      ).value;
      expect(size).toBeLessThan(3000);

      let recordsRead = 0;
      const watched = intercept(rig.backends, async ({ store }, perform) => {
        const result = await perform();
        if (store === "commits")
          for (const { first, last } of result.commits ?? []) recordsRead += last - first + 1;
        return result;
      });
      const cold = rig.coldFunction(watched);
      expect((await stateAt(cold, await cold.log.open("s"))).counters.user_messages).toBe(35_000);
      await append(cold, "s", messages("new", 20));
      expect(recordsRead).toBeLessThanOrEqual(2000);

      const old = Array.from({ length: 1000 }, (_, i) => 1 + i * 35);
      const { events } = await append(
        rig.coldFunction(),
        "s",
        old.map((n) => message(`e${n}`)),
      );
      expect(events.map(({ seq }) => seq)).toEqual(old.map((n) => n + 1));
    },
  );

  it.each(["snapshots", "ids"])(
    "and id chunks cost only time when the %s are damaged or missing",
    async (part) => {
      await grow("s", 400, 50);
      const expected = await coldState();
      const { data } = rig.backends;
      const flip = async (key: string) =>
        data.replace(
          key,
          Buffer.from((await data.get(key)).map((byte, at) => (at % 97 === 60 ? byte ^ 1 : byte))),
        );
      for (const harm of [flip, (key: string) => data.delete(key)]) {
        for (const key of await keysOf(part)) await harm(key);
        expect(await coldState()).toEqual(expected);
        expect((await append(rig.coldFunction(), "s", messages("e", 400))).head.seq).toBe(401);
      }
    },
  );
});

it("the state after a restore far back is kept, not replayed each time", async () => {
  await grow("s", 400, 20);
  const runtime = rig.coldFunction();
  await append(runtime, "s", { type: "session.restored", data: { toEvent: "e200" } });
  await runtime.projector.project("s");
  const { backends, calls } = counting(rig.backends);
  const cold = rig.coldFunction(backends);
  const head = await cold.log.open("s");
  calls.length = 0;
  expect((await stateAt(cold, head)).counters.user_messages).toBe(200);
  expect(calls).not.toContain("commits.query");
});

it("a state stays within its limits, and equals its snapshot there too", async () => {
  const usage = { input_tokens: Number.MAX_SAFE_INTEGER };
  const change = (n: number) => ({
    type: "session.config_changed",
    data: { usage, config: { [`k${n}`]: "x".repeat(900_000) } },
  });
  for (let n = 0; n < 11; n++) await append(rig.coldFunction(), "s", change(n));
  const replayed = await coldState();
  expect(Object.keys(replayed.config)).toHaveLength(4);
  expect(replayed).toMatchObject({ omitted: { configKeys: 7 }, counters: usage });
  await rig.coldFunction().projector.project("s");
  expect(await coldState()).toEqual(replayed);
});

it("a session reads and takes appends without its catalog entry, which comes back", async () => {
  await append(rig.coldFunction(), "s", [
    { type: "session.created", data: { title: "Kept" } },
    ...messages("e", 20),
  ]);
  await rig.backends.catalog.delete(entryKey("s"));
  const runtime = rig.coldFunction();
  expect(await describeSession(runtime, await runtime.log.open("s"))).toMatchObject({
    title: "Kept",
    eventCount: 21,
  });
  expect((await append(runtime, "s", messages("e", 21))).head.seq).toBe(22);
  await runtime.projector.project("s");
  expect((await runtime.catalog.get("s")).listing).toMatchObject({
    head: { seq: 22 },
    summary: { title: "Kept" },
  });
});
