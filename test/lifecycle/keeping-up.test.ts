import { dayMs, hourMs, limits } from "@trajectory/core";
import { checksPerQuietSession, movesAtOnce, runLifecycle } from "@trajectory/core/lifecycle";
import { afterEach, beforeEach, expect, it } from "vitest";
import { drained } from "../simulation/memory-stores.ts";
import { message } from "../support/api.ts";
import { intercept } from "../support/faults.ts";
import { append, openRig, type Rig } from "./rig.ts";

let repairPageEntries: number | undefined;
let rig: Rig;
beforeEach(async () => {
  rig = await openRig();
  await lifecycle();
});
afterEach(async () => {
  repairPageEntries = undefined;
  await rig.close();
});

const lifecycle = (on = rig.backends) =>
  runLifecycle(rig.coldFunction(on), rig.deadline(), repairPageEntries);
const named = (prefix: string, count: number) => Array.from({ length: count }, (_, n) => `${prefix}${n}`);
const entryOf = (id: string) => rig.coldFunction().catalog.get(id);

async function record(ids: string[], eventId: string, stream: "delivered" | "lost" = "delivered") {
  const runtime = rig.coldFunction();
  for (const id of ids) {
    await append(runtime, id, message(eventId));
    if (stream === "delivered") await runtime.projector.project(id);
  }
}

async function runLater(ms: number) {
  rig.clock.advance(ms);
  return lifecycle();
}

it("checks every session as it goes quiet, wherever repair's walk is", async () => {
  repairPageEntries = 1;
  const ids = named("s", 12);
  await record(ids, "a");
  await record(ids, "b", "lost");
  expect(await runLater(hourMs)).toMatchObject({ checked: 1, tended: 0 });
  for (const id of ids) expect((await entryOf(id)).listing.head.seq).toBe(3);
});

it("walks one page for an idle team, further for a busy one, and on while it finds losses", async () => {
  const ids = named("s", 45);
  await record(ids, "a");
  await runLater(hourMs);
  repairPageEntries = 5;
  expect((await runLater(hourMs)).checked).toBe(5);

  await record(ids.slice(0, 2), "b");
  expect((await runLater(hourMs)).checked).toBe(2 * checksPerQuietSession);

  await record(ids, "c", "lost");
  expect((await runLater(hourMs)).checked).toBe(20);
  expect((await runLater(hourMs)).checked).toBe(45);
  for (const id of ids) expect((await entryOf(id)).projectedSeq).toBeGreaterThan(2);
});

it("archives several sessions at once", async () => {
  await record(named("s", 12), "a");
  rig.clock.advance(31 * dayMs);
  let uploads = 0;
  let release = () => {};
  const allBegun = new Promise<void>((resolve) => {
    release = resolve;
  });
  const gated = intercept(rig.backends, async ({ method }, perform) => {
    if (method !== "create") return perform();
    if (++uploads === movesAtOnce) release();
    return allBegun.then(perform);
  });
  expect(await lifecycle(gated)).toMatchObject({ archived: 12, complete: true });
});

/** A run whose function dies, with all that it has under way, when it reads the records of a session named `killer…`. */
async function runWithKillers() {
  let dead = false;
  let announce = () => {};
  const died = new Promise<void>((resolve) => {
    announce = resolve;
  });
  const underWay: Promise<unknown>[] = [];
  const doomed = intercept(rig.backends, async ({ store, args }, perform) => {
    const [query, body] = args;
    dead ||= store === "commits" && query.sessionId.startsWith("killer") && !query.descending;
    if (dead) announce();
    // An upload reads from storage as it goes, and would wait for ever.
    else if (Symbol.asyncIterator in Object(body)) args[1] = await drained(body);
    if (dead) return new Promise(() => {});
    const result = perform();
    underWay.push(result);
    return result;
  });
  await Promise.race([died, lifecycle(doomed)]);
  await Promise.allSettled(underWay);
  return dead;
}

it.each(["delivered", "lost"] as const)(
  "archives the rest when some sessions kill the function every time, their stream records %s",
  async (stream) => {
    const killers = named("killer", 2);
    for (const eventId of ["a", "b"]) await record(killers, eventId, stream);
    const rest = named("s", 20);
    await record(rest, "a");
    rig.clock.advance(31 * dayMs);
    const archived = async () =>
      (await Promise.all(rest.map(entryOf))).filter((entry) => entry.archivedSeq).length;

    expect(await runWithKillers()).toBe(true);
    for (let runs = 0; runs < 100 && (await archived()) < rest.length; runs++) {
      rig.clock.advance(limits.lifecycleEveryMs);
      await runWithKillers();
    }
    expect(await archived()).toBe(rest.length);

    // They are not given up on.
    expect(await runLater(2 * hourMs)).toMatchObject({ archived: killers.length, failed: [] });
  },
);
