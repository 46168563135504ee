import pMap from "p-map";
import {
  type BackfillProgress,
  backfillKey,
  backfillProgress,
} from "../derived/catalog/backfill-progress.ts";
import { isQuiet } from "../derived/catalog/scope-index.ts";
import { entryFormat, tablePartition, tableShards } from "../derived/entry.ts";
import { statsRowFormat } from "../derived/stats/formats.ts";
import { statsIndexes, statsPartition, statsShards } from "../derived/stats/row.ts";
import type { Budget } from "../jobs/budget.ts";
import type { Row } from "../ports/rows.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { checksAtOnce } from "./repair.ts";

const pageRows = 500;
const statsPartitions = statsShards.map(statsPartition);
const partitions = [
  ...Array.from({ length: tableShards }, (_, shard) => tablePartition(shard)),
  ...statsPartitions,
];

/**
 * Adds every session to the scope index, and queues every row of the statistics for its roll-up. It is needed once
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
  const addToScopes = async (row: Row): Promise<void> => {
    const { id, listing, projectedSeq } = entryFormat.parse(row.body);
    if (!listing) return;
    const settled = projectedSeq === listing.head.seq && isQuiet(listing, startedAt);
    await (settled ? catalog.scopes.markQuiet(id, listing) : catalog.scopes.markBusy(id, listing));
  };
  const markWaiting = async (row: Row): Promise<void> => {
    const indexes = statsIndexes(row, statsRowFormat.parse(row.body));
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
        limit: pageRows,
      });
      await pMap(page.rows, statsPartitions.includes(partition) ? markWaiting : addToScopes, {
        concurrency: checksAtOnce,
      });
      after = page.more ? page.rows.at(-1)?.sort : undefined;
      if (after) await save({ partition, after });
    } while (after);
  }
  await save({ done: true });
  return true;
}
