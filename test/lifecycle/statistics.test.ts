import { dayMs } from "@trajectory/core";
import { type Caller, localCaller } from "@trajectory/core/auth";
import { backfillKey, Rollups, statsShards, teamStats } from "@trajectory/core/derived";
import { runLifecycle } from "@trajectory/core/lifecycle";
import type { Backends } from "@trajectory/core/ports";
import { afterEach, beforeEach, expect, it } from "vitest";
import { dyingAt, intercept } from "../support/faults.ts";
import { countingRows } from "./counting-rows.ts";
import { append, openRig, type Rig } from "./rig.ts";

let rig: Rig;
beforeEach(async () => {
  rig = await openRig();
  await lifecycle();
});
afterEach(() => rig.close());

const march = Date.UTC(2026, 2, 1);
const ann: Caller = { actor: "key:ann", role: "agent", projects: ["web"] };
const bob: Caller = { actor: "key:bob", role: "agent", projects: ["ops"] };
const lifecycle = () => runLifecycle(rig.coldFunction(), rig.deadline());
const call = (day: number, data = {}) => ({ type: "tool.call", timestamp: march + day * dayMs, data });
const stats = (on = rig.backends, caller = localCaller, query = {}) =>
  teamStats(on, caller, { from: march, to: march + 90 * dayMs, ...query });

async function record(id: string, events: object[], caller = ann) {
  const runtime = rig.coldFunction();
  await append(runtime, id, events, caller);
  await runtime.projector.project(id);
}

/** Backends on which the statistics add up every session's row, as they do before the backfill. */
const withoutRollups = (): Backends =>
  intercept(rig.backends, async ({ args: [key] }, perform) => (key === backfillKey ? undefined : perform()));

async function waitingShard() {
  for (const shard of statsShards)
    if (!(await new Rollups(rig.backends, shard).waiting({ before: "2026-04" }).next()).done) return shard;
}

it("reads a row for each day, however many sessions there were, and one more for each that changed since", async () => {
  const rowsRead = async () => {
    const { backends, rows } = countingRows(rig.backends);
    expect(await stats(backends)).toEqual(await stats(withoutRollups()));
    return rows.read;
  };
  for (const [from, to] of [
    [0, 4],
    [4, 40],
  ]) {
    for (let n = from; n < to; n++) await record(`s${n}`, [call(0), call(1), call(2)]);
    await lifecycle();
    expect(await rowsRead()).toBe(1 + 3);
  }
  await record("s7", [call(1)]);
  expect(await rowsRead()).toBe(1 + 3 + 4);
  expect((await stats()).days.map(({ tool_calls }) => tool_calls)).toEqual([40, 41, 40]);
});

it("keeps periods, filters and permissions, and takes back what a transcript replaces", async () => {
  await record("a", [call(0), call(1, { channel: "logs" }), call(1, { channel: "logs" }), call(2)]);
  await record("b", [call(1), call(3)], bob);
  await record("b", [call(1)], localCaller);
  for (const late of [[call(1)], [call(0)], []]) {
    await lifecycle();
    if (late.length > 0) await record("a", late);
    for (const caller of [localCaller, ann, { ...ann, role: "member", projects: ["ops"] }]) {
      for (const query of [
        {},
        { project: "ops" },
        { actor: "local" },
        { from: march + dayMs, to: march + 3 * dayMs },
      ])
        expect(await stats(rig.backends, caller, query)).toEqual(
          await stats(withoutRollups(), caller, query),
        );
    }
  }
  expect((await stats(rig.backends, ann)).days.map(({ tool_calls }) => tool_calls)).toEqual([2, 1, 1]);
});

it("stays exact when rolling up is killed at each storage call, and then runs twice at once", async () => {
  let expected = 0;
  const grow = async () => {
    for (const id of ["a", "b"]) await record(id, [call(0)]);
    expected += 2;
  };
  const take = (on: Backends, shard: number) => new Rollups(on, shard).add("2026-03-01", ["a", "b"]);
  for (let at = 1, outcome = ""; outcome !== "finished"; at++) {
    await grow();
    const shard = await waitingShard();
    const doomed = dyingAt(rig.backends, at);
    outcome = await doomed.race(take(doomed.backends, shard));
    expect((await stats()).totals.tool_calls).toBe(expected);
    await grow();
    expect((await stats()).totals.tool_calls).toBe(expected);
    await Promise.all([take(rig.backends, shard), take(rig.backends, shard)]);
    expect((await stats()).totals.tool_calls).toBe(expected);
    expect(await waitingShard()).toBeUndefined();
  }
});

it("stays exact when the rows are rolled up between any two of its reads", async () => {
  for (let at = 1, interrupted = true; interrupted; at++) {
    await record("a", [call(0)]);
    const shard = await waitingShard();
    let calls = 0;
    interrupted = false;
    const racing = intercept(rig.backends, async ({ method, args: [{ partition }] }, perform) => {
      if ((method === "get" || partition === `rollup${shard}`) && ++calls === at) {
        interrupted = true;
        await new Rollups(rig.backends, shard).add("2026-03-01", ["a"]);
      }
      return perform();
    });
    expect((await stats(racing)).totals.tool_calls).toBe(at);
  }
});
