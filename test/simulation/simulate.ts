import { syncBuiltinESMExports } from "node:module";
import { buffer } from "node:stream/consumers";
import zlib from "node:zlib";
import { hourMs, limits, minuteMs } from "@trajectory/core";
import { zipOf } from "@trajectory/core/bundle";
import { resolveConfig } from "@trajectory/core/config";
import { backfillKey, backfillProgress } from "@trajectory/core/derived";
import { bundleShardLimits } from "@trajectory/core/exports";
import { rebuildKey, rebuildProgress } from "@trajectory/core/lifecycle";
import { storageSizes } from "@trajectory/core/log";
import { Auditor } from "./bundle-checks.ts";
import { Client } from "./client.ts";
import { Dice } from "./dice.ts";
import { Eraser } from "./erasure-checks.ts";
import { checkEnd, settle } from "./final-checks.ts";
import { loseDerived, operate } from "./operator.ts";
import { World, type WorldOptions } from "./world.ts";
import { zlibStandIns } from "./zlib.ts";

/** Safeguards that can be taken out, to show that the simulation notices. */
export const sabotages: Record<string, Partial<WorldOptions> & { limits?: object }> = {
  "the put's condition": { unconditionalPuts: true },
  "the id check": {
    prepare({ log }) {
      const append = log.append.bind(log);
      const find = log.indexes.find.bind(log.indexes);
      const sentIds = new Set();
      log.append = (request) => {
        for (const { id } of request.events) sentIds.add(id);
        return append(request).finally(() => sentIds.clear());
      };
      log.indexes.find = (head, ids) =>
        find(
          head,
          ids.filter((id) => !sentIds.has(id)),
        );
    },
  },
  "the expiry of remembered heads": { limits: { headTrustMs: Number.POSITIVE_INFINITY } },
  "the trim delay": { limits: { trimDelayMs: 0 } },
  "the notes of forks": {
    prepare({ backends }) {
      const { control } = backends;
      const query = async (asked) =>
        asked.partition.startsWith("forks/") ? { rows: [], more: false } : control.query(asked);
      backends.control = Object.create(control, { query: { value: query } });
    },
  },
  "the erasure of old versions": {
    prepare({ backends }) {
      backends.data = Object.create(backends.data, { eraseOldVersions: { value: async () => {} } });
    },
  },
  "the rebuild after an erasure": {
    prepare({ projector }) {
      projector.forgetErased = async () => {};
    },
  },
};

/** Small enough for a few short events to make large commits, packs of several blocks and bundles of several parts. */
const scaledSizes = { inlineCommitBytesMax: 500, blockBytes: 3000 };
const scaledShardLimits = { leavesMax: 6 };

const auditedFraction = 0.1;
const erasingFraction = 1 / 3;

/** Changes some of the product's constants or of Node's functions, and returns a function that puts them back. */
function override(target: object, values: object = {}) {
  const set = (members: [string, unknown][]) => {
    for (const [name, value] of members) Object.defineProperty(target, name, { value });
    if (target === zlib) syncBuiltinESMExports();
  };
  const real = Object.keys(values).map((name): [string, unknown] => [name, target[name]]);
  set(Object.entries(values));
  return () => set(real);
}

/** One run. Returns what it found wrong, and a summary that is the same whenever the seed is. */
export async function simulate(seed: number, sabotage: (typeof sabotages)[string] = {}) {
  // The first zip loads its library from disk. Virtual time cannot see that, and would run on without it.
  await buffer(zipOf([], 0));
  // Vitest resets `process.nextTick` a tick after each of its reports, which would undo what virtual time puts there.
  await new Promise(setImmediate);
  const dice = new Dice(seed);
  const config = resolveConfig({
    storage: {
      snapshots: {
        enabled: dice.chance(0.9),
        interval: dice.pick([1, 4, 10]),
        max_snapshots: dice.pick([1, 3]),
      },
      rotation: {
        max_size_mb: dice.pick([0.002, 0.02, 100]),
        max_files: dice.pick([undefined, undefined, 1]),
      },
      archive: { after_days: dice.pick([0, 0.03, 30]) },
    },
  });
  const world = new World({ dice, config, faultRate: dice.pick([0.002, 0.01, 0.04]), ...sabotage });
  const auditor = dice.chance(auditedFraction) ? new Auditor(world) : undefined;
  let [bundles, erasures] = [0, 0];
  const restores = [
    override(storageSizes, scaledSizes),
    override(bundleShardLimits, scaledShardLimits),
    override(limits, sabotage.limits),
    override(zlib, zlibStandIns()),
  ];
  try {
    await world.time.run(
      scenario(world, auditor).then((removed) => {
        erasures = removed;
      }),
    );
    bundles = (await auditor?.verify()) ?? 0;
  } catch (error) {
    world.truth.violations.push(error.stack);
  } finally {
    for (const restore of restores) restore();
  }
  const sessions = [...world.truth.sessions.values()];
  return {
    violations: world.truth.violations,
    calls: world.calls,
    purged: sessions.filter(({ purged }) => purged).length,
    bundles,
    erasures,
    hashes: sessions.map(({ hashes }) => hashes.at(-1)),
  };
}

/**
 * Bursts in which everyone acts at once, with pauses between them that straddle the engine's time limits. Returns how
 * many erasures were carried out to their end.
 */
async function scenario(world: World, auditor?: Auditor) {
  const { dice, time, truth } = world;
  const sessionIds = ["a", "b"];
  const clients = ["x", "y", "z"].map((name) => new Client(world, name, sessionIds));
  const eraser = dice.chance(erasingFraction) ? new Eraser(world, clients, sessionIds) : undefined;
  // A walk of the catalog seldom gets through the faults, and the rest of the lifecycle job runs only after these two.
  if (dice.chance(0.8)) {
    const { rules } = world.coldInstance().runtime.projector;
    await backfillProgress(world.backends).update(backfillKey, () => ({ done: true }));
    await rebuildProgress(world.backends).update(rebuildKey, () => ({ rules, done: true }));
  }
  const shortly = (act: () => Promise<unknown>) =>
    time.sleep(dice.pick([0, 30, 500, 4000]) * dice.fraction()).then(act);
  for (let burst = 0; burst < 6; burst++) {
    const acts = [
      ...clients.map((client) => () => client.step()),
      () => operate(world, sessionIds),
      () => loseDerived(world),
      async () => auditor?.step(),
      async () => eraser?.step(),
    ];
    await Promise.all(acts.map(shortly));
    if (truth.violations.length > 0) return 0;
    await time.sleep(dice.pick([0, 0, 5000, 2 * minuteMs, 6 * minuteMs, 1.1 * hourMs, 1.1 * hourMs]));
  }
  await settle(world);
  await auditor?.finish();
  await eraser?.finish();
  await checkEnd(world);
  return eraser?.removed ?? 0;
}
