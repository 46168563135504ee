import { hourMs } from "@trajectory/core";
import { entryKey, indexShards } from "@trajectory/core/derived";
import { Budget } from "@trajectory/core/jobs";
import { archiveIdle, clean, movesAtOnce, placeHold, runLifecycle } from "@trajectory/core/lifecycle";
import type { Backends } from "@trajectory/core/ports";
import type { Runtime } from "@trajectory/core/runtime";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { message, messages } from "../support/api.ts";
import { dyingAt, intercept } from "../support/faults.ts";
import { append, bulky, idsIn, openRig, type Rig } from "./rig.ts";

let rig: Rig;
beforeEach(async () => {
  rig = await openRig();
});
afterEach(() => rig.close());

const slots = async (sessionId: string) => (await rig.backends.commits.query({ sessionId })).commits;
const archive = (runtime: Runtime) =>
  archiveIdle(runtime, rig.clock.now(), new Budget(rig.clock, rig.deadline()));
const lifecycle = (runtime: Runtime) => runLifecycle(runtime, rig.deadline());
const purge = (runtime: Runtime, id: string, seq: number) =>
  clean(runtime, [{ id, seq }], { actor: "local", deadline: rig.deadline() });

/**
 * Each round of a test works on a session of its own. This hides the earlier rounds' from the job, and
 * skips the catalog's partitions that cannot hold it, so that every round makes the same calls.
 */
function seeingOnly(id: string, backends: Backends): Backends {
  const shard = Number(entryKey(id).partition.slice(1));
  const catalog = intercept(backends, async ({ method, args: [query] }, perform) => {
    if (method !== "query") return perform();
    if (Number(query.partition.replace(/\D/g, "")) !== (query.index ? shard % indexShards : shard))
      return { rows: [], more: false };
    const page = await perform();
    return { ...page, rows: page.rows.filter(({ sort }) => sort === id) };
  }).catalog;
  return { ...backends, catalog };
}

const functionFor = (id: string, on = rig.backends) => rig.coldFunction(seeingOnly(id, on));

/** Kills `job` after its first storage call, then its second, and so on until it gets to its end. */
async function killAtEveryCall(
  prepare: (id: string) => Promise<void>,
  job: (runtime: Runtime, id: string) => Promise<unknown>,
  check: (id: string) => Promise<void>,
) {
  for (let call = 1; ; call++) {
    const id = `s${call}`;
    await prepare(id);
    const doomed = dyingAt(rig.backends, call);
    const outcome = await doomed.race(job(functionFor(id, doomed.backends), id));
    await check(id);
    if (outcome === "finished") break;
    expect(call).toBeLessThan(300);
  }
  expect(rig.telemetry.alarms()).toEqual([]);
}

describe("killed at each storage call in turn", () => {
  const stored = ["e1", "e2", "e3", "big", "e4"];
  async function fill(id: string) {
    const writer = rig.coldFunction();
    for (const batch of [messages("e", 3), bulky("big"), message("e4")]) await append(writer, id, batch);
  }

  it.each([
    ["rotation", { rotation: { max_size_mb: 0.04 }, archive: { enabled: false } }],
    ["archiving", { archive: { after_days: 0.02 } }],
  ])(
    "%s loses and repeats nothing, with appends and reads going on",
    async (_name, storage) => {
      rig.configure({ storage });
      let traffic: Promise<unknown>;
      await killAtEveryCall(
        async (id) => {
          await fill(id);
          rig.clock.advance(2 * hourMs);
        },
        (runtime, id) => {
          traffic = idsIn(rig.coldFunction(), id).then((ids) => expect(ids).toEqual(stored));
          return lifecycle(runtime);
        },
        async (id) => {
          await traffic;
          // Two copies of the job go over what the dead one left, while a cold writer appends and repeats itself.
          const again = [functionFor(id), functionFor(id)].map(lifecycle);
          const { events } = await append(rig.coldFunction(), id, [message("e2"), message("late")]);
          expect(events.map(({ seq }) => seq)).toEqual([3, 7]);
          expect(await idsIn(rig.coldFunction(), id)).toEqual([...stored, "late"]);
          await Promise.all(again);
          rig.clock.advance(2 * hourMs);
          await lifecycle(functionFor(id));
          expect((await slots(id)).length).toBeLessThan(3);
          expect(await idsIn(rig.coldFunction(), id)).toEqual([...stored, "late"]);
        },
      );
    },
    600_000,
  );

  it("a purge either leaves the session whole or is finished by the lifecycle job", async () => {
    const outcomes = new Set();
    await killAtEveryCall(
      async (id) => {
        await fill(id);
        await archive(functionFor(id));
      },
      (runtime, id) => purge(runtime, id, 6),
      async (id) => {
        for (const _ of [1, 2]) {
          rig.clock.advance(1.5 * hourMs);
          await lifecycle(functionFor(id));
        }
        const left = await slots(id);
        outcomes.add(left.at(-1).body.kind);
        if (left.at(-1).body.kind !== "tombstone")
          return expect(await idsIn(rig.coldFunction(), id)).toEqual(stored);
        expect(left).toHaveLength(1);
        for (const folder of ["sessions", "archive"])
          for await (const { key } of rig.backends.data.list(`.dsh/${folder}/${id}/`)) expect.fail(key);
      },
    );
    expect(outcomes).toEqual(new Set(["inline", "tombstone"]));
  }, 600_000);
});

describe("a writer that wakes with an old head", () => {
  async function sleeperAndTrimmedSession() {
    const sleeper = rig.coldFunction();
    await append(sleeper, "s", message("e1"));
    for (const event of messages("e", 2, 2)) await append(rig.coldFunction(), "s", event);
    rig.clock.advance(1.1 * hourMs);
    await archive(rig.coldFunction());
    expect((await slots("s")).map(({ first }) => first)).toEqual([4]);
    return sleeper;
  }

  it("after a trim appends at the true head", async () => {
    const sleeper = await sleeperAndTrimmedSession();
    expect((await append(sleeper, "s", [message("e2"), message("e4")])).events.map(({ seq }) => seq)).toEqual(
      [3, 5],
    );
    expect(await idsIn(rig.coldFunction(), "s")).toEqual(["e1", "e2", "e3", "e4"]);
  });

  it("after a purge is told that the session is gone", async () => {
    const sleeper = await sleeperAndTrimmedSession();
    await purge(rig.coldFunction(), "s", 4);
    await expect(append(sleeper, "s", message("e4"))).rejects.toMatchObject({ code: "session_purged" });
  });
});

describe("a purge that is interrupted at each storage call in turn", () => {
  /** Returns, for each place of interruption, whether the rival won. It never wins and loses the session too. */
  async function race(rival: (id: string) => Promise<unknown>) {
    const outcomes = new Set<boolean>();
    for (let call = 1; !outcomes.has(false); call++) {
      const id = `s${call}`;
      await append(rig.coldFunction(), id, message("a"));
      await archive(rig.coldFunction());
      let calls = 0;
      let won: boolean;
      const interrupted = intercept(rig.backends, async (_call, perform) => {
        if (++calls === call)
          won = await rival(id).then(
            () => true,
            ({ kind }) => (kind === "gone" || kind === "conflict" ? false : expect.fail(kind)),
          );
        return perform();
      });
      const { purged } = await purge(rig.coldFunction(interrupted), id, 2);
      expect(purged).toEqual(won ? [] : [id]);
      outcomes.add(won);
    }
    return outcomes;
  }

  it("by an append is cancelled, unless the append is refused", async () => {
    expect(await race((id) => append(rig.coldFunction(), id, message("b")))).toEqual(new Set([true, false]));
  });

  it("by a hold is cancelled, unless the hold is refused", async () => {
    expect(await race((id) => placeHold(rig.coldFunction(), id, "local", null))).toEqual(
      new Set([true, false]),
    );
  });
});

it("stops at its deadline, and the next run goes on", async () => {
  rig.configure({ storage: { archive: { after_days: 0 } } });
  for (let n = 0; n < 20; n++) await append(rig.coldFunction(), `s${n}`, message("e"));
  const deadline = rig.deadline();
  const slowUploads = intercept(rig.backends, (call, perform) => {
    if (call.method === "create") rig.clock.advance(Math.max(0, deadline - 100_000 - rig.clock.now()));
    return perform();
  });
  const first = await runLifecycle(rig.coldFunction(slowUploads), deadline);
  expect(first).toMatchObject({ archived: movesAtOnce, complete: false });
  expect(await lifecycle(rig.coldFunction())).toMatchObject({
    archived: 20 - first.archived,
    complete: true,
  });
});

it("finds its segments after the config has moved the archive", async () => {
  for (const event of messages("e", 3)) await append(rig.coldFunction(), "s", event);
  rig.clock.advance(2 * hourMs);
  await archive(rig.coldFunction());
  rig.configure({ storage: { base_path: "new/hot", archive: { path: "new/cold" } } });
  expect(await idsIn(rig.coldFunction(), "s")).toEqual(["e1", "e2", "e3"]);
  await purge(rig.coldFunction(), "s", 4);
  for await (const { key } of rig.backends.data.list(".dsh/")) expect.fail(key);
});
