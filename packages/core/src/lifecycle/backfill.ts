import pMap from "p-map";
import {
  type BackfillProgress,
  backfillKey,
  backfillProgress,
} from "../derived/catalog/backfill-progress.ts";
import { type CatalogEntry, tablePartition, tableShards } from "../derived/entry.ts";
import { type StatsRow, statsIndexes, statsPartition, statsShards } from "../derived/stats/row.ts";
import type { Budget } from "../jobs/budget.ts";
import type { Row } from "../ports/rows.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { lifecycleLimits } from "./limits.ts";
import { isQuiet } from "./quiet-sessions.ts";

const statsPartitions = statsShards.map(statsPartition);
const partitions = [
  ...Array.from({ length: tableShards }, (_, shard) => tablePartition(shard)),
  ...statsPartitions,
];

/**
 * Gives cards to the sessions that have none, and has every row of the statistics rolled up. It is needed once
 * in the life of a catalog. Returns false if its time ran out first.
 */
export async function backfill(
  { backends, catalog }: Pick<Runtime, "backends" | "catalog">,
  budget: Budget,
): Promise<boolean> {
  const progress = backfillProgress(backends);
  const from = (await progress.get(backfillKey)) ?? {};
  if (from.done) return true;
  const save = (reached: BackfillProgress): Promise<unknown> =>
    progress.update(backfillKey, (current) => (current?.done ? undefined : reached));

  const startedAt = backends.clock.now();
  const giveCards = async (row: Row): Promise<void> => {
    const { id, listing, projectedSeq } = JSON.parse(row.body) as CatalogEntry;
    if (!listing) return;
    const settled = projectedSeq === listing.head.seq && isQuiet(listing, startedAt);
    await (settled ? catalog.scopes.markQuiet(id, listing) : catalog.scopes.markBusy(id, listing));
  };
  const markWaiting = async (row: Row): Promise<void> => {
    const indexes = statsIndexes(row, JSON.parse(row.body) as StatsRow);
    // If the row has changed meanwhile, its writer has marked it.
    if (indexes && !row.indexes) await backends.catalog.put({ ...row, version: row.version + 1, indexes });
  };

  let { after } = from;
  for (const partition of partitions.slice(from.partition ? partitions.indexOf(from.partition) : 0)) {
    do {
      if (budget.spent) {
        await save({ partition, after });
        return false;
      }
      const page = await backends.catalog.query({
        partition,
        after,
        limit: lifecycleLimits.backfillPageRows,
      });
      await pMap(page.rows, statsPartitions.includes(partition) ? markWaiting : giveCards, {
        concurrency: lifecycleLimits.checksAtOnce,
      });
      after = page.more ? page.rows.at(-1)?.sort : undefined;
      if (after) await save({ partition, after });
    } while (after);
  }
  await save({ done: true });
  return true;
}
