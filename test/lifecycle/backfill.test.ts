import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { minuteMs } from "@trajectory/core";
import { localCaller } from "@trajectory/core/auth";
import { isBackfilled, Rollups, scopesOf, statsShards, teamStats } from "@trajectory/core/derived";
import { Budget } from "@trajectory/core/jobs";
import { backfill, runLifecycle } from "@trajectory/core/lifecycle";
import { afterEach, beforeEach, expect, it } from "vitest";
import { intercept } from "../support/faults.ts";
import { temporaryFolder } from "../support/server.ts";
import { openRig, type Rig } from "./rig.ts";

// This folder was written before there was a scope index or roll-ups.
const folder = join(import.meta.dirname, "../compatibility/fixtures/0.1.0-before-rollups/data.tar.gz");

let rig: Rig;
beforeEach(async () => {
  const data = await temporaryFolder();
  execFileSync("tar", ["-xzf", folder, "-C", data]);
  rig = await openRig(data);
});
afterEach(() => rig.close());

const stats = () => teamStats(rig.backends, localCaller, { from: null, to: null });

it("gives an older folder its scope index and roll-ups over several runs, and counts the same throughout", async () => {
  const before = await stats();
  expect(before.totals.sessions).toBeGreaterThan(2);
  const slow = intercept(rig.backends, ({ method }, perform) => {
    if (method === "query") rig.clock.advance(minuteMs);
    return perform();
  });
  let runs = 1;
  for (; !(await backfill(rig.coldFunction(slow), new Budget(rig.clock, rig.deadline()))); runs++) {
    expect(await isBackfilled(rig.backends)).toBe(false);
    expect(await stats()).toEqual(before);
  }
  expect(runs).toBeGreaterThan(1);
  expect(await stats()).toEqual(before);

  const { catalog } = rig.coldFunction();
  const indexed = [];
  for await (const { entry } of catalog.sorted("created")) {
    for (const scope of scopesOf(entry.listing.access)) {
      const ids = [];
      for await (const { id } of catalog.scopes.sorted([scope], "created", undefined)) ids.push(id);
      indexed.push(ids.includes(entry.id));
    }
  }
  expect(new Set(indexed)).toEqual(new Set([true]));

  await runLifecycle(rig.coldFunction(), rig.deadline());
  expect(await stats()).toEqual(before);
  for (const shard of statsShards)
    expect((await new Rollups(rig.backends, shard).waiting().next()).done).toBe(true);
});
