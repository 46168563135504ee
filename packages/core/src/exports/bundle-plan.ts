import { TrajectoryError } from "../base/errors.ts";
import type { BundlePlan } from "../bundle/layout.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Entry } from "../proof/leaf.ts";
import type { Span } from "../proof/tree.ts";
import type { ExportFilter } from "./export.ts";

export type BundlePeriod = Partial<Pick<ExportFilter, "from" | "to" | "by">>;

/** Chooses the leaves of a bundle. `marker` is the index of the marker that the bundle's own seal added. */
export async function planBundle(ledger: Ledger, period: BundlePeriod, marker: number): Promise<BundlePlan> {
  const now = (await ledger.leaf(marker)).leaf.time;
  const from = Math.max(period.from ?? 0, 0);
  if (from > now) {
    const detail = "A bundle's period cannot start in the future, since nothing there is sealed yet.";
    throw new TrajectoryError("invalid", "invalid_request", detail);
  }
  // Events may be imported long after they happened, so a period by their own time needs all that was sealed until
  // now.
  const to = period.by === "received" ? Math.max(from, Math.min(period.to ?? now, now)) : now;
  return { sealed: { from, to }, leaves: await ledger.spanOfPeriod(from, to, marker + 1) };
}

/** A shard is the leaves whose records one worker writes. It ends with the first leaf that reaches one of these. */
export const bundleShardLimits = { leavesMax: 2000, eventsMax: 100_000, bytesMax: 128 * 1024 * 1024 };

export interface Shard extends Span {
  events: number;
}

/** Divides leaves into shards of bounded work. The same leaves always give the same shards. */
export async function* planShards(leaves: AsyncIterable<Entry>): AsyncGenerator<Shard> {
  let shard: Shard | undefined;
  let bytes = 0;
  for await (const { index, leaf } of leaves) {
    if (leaf.type !== "seal") continue;
    const events = (shard?.events ?? 0) + leaf.to.seq - leaf.from.seq;
    shard = { start: shard?.start ?? index, end: index + 1, events };
    bytes += leaf.bytes;
    const { leavesMax, eventsMax, bytesMax } = bundleShardLimits;
    if (shard.end - shard.start < leavesMax && events < eventsMax && bytes < bytesMax) continue;
    yield shard;
    [shard, bytes] = [undefined, 0];
  }
  if (shard) yield shard;
}
