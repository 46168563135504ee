import { limits } from "../base/limits.ts";
import type { Listing } from "../derived/entry.ts";
import { trailId } from "../events/event.ts";
import { overlapsPeriod } from "../events/period.ts";
import { Ledger } from "../ledger/ledger.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { ExportFilter } from "./export.ts";

/** A shard is the sessions that one worker reads. It ends with the first session that reaches one of these. */
export const sessionShardLimits = { sessionsMax: 500, eventsMax: 100_000, bytesMax: 128 * 1024 * 1024 };

/** A session for a worker to read, or a range of a very large one. */
export interface Assignment {
  id: string;
  /** The session's head in the catalog. The log is read later, so a head before this one means lost records. */
  listedSeq?: number;
  /** The catalog says that the session is outside the period, which holds only while its head is at `listedSeq`. */
  outside?: true;
  /** For a range: the records after `after`, up to `through` or else the head. */
  after?: number;
  through?: number;
}

function isOutside({ summary, updatedAt }: Listing, { by, ...period }: ExportFilter): boolean {
  const [earliest, latest] =
    by === "received"
      ? [summary.createdAt, updatedAt]
      : (summary.timestamps ?? [0, Number.POSITIVE_INFINITY]);
  return !overlapsPeriod(period, earliest, latest);
}

/** Splits a very large session into ranges, by the sizes that its leaves in the ledger give. */
async function* splitSession(
  { backends }: Pick<Runtime, "backends">,
  id: string,
): AsyncGenerator<Assignment> {
  const ledger = new Ledger(backends.ledger);
  let after = 0;
  let bytes = 0;
  for await (const { leaf } of ledger.leavesOf(id, { start: 0, end: await ledger.size() })) {
    bytes += leaf.type === "seal" ? leaf.bytes : 0;
    if (bytes < limits.exportSessionBytesMax) continue;
    yield { id, after, through: leaf.to.seq };
    [after, bytes] = [leaf.to.seq, 0];
  }
  yield { id, after };
}

/**
 * Divides the sessions that may be in the export into shards. It walks the catalog's table, since an index can
 * lag.
 */
export async function* planSessionShards(
  runtime: Pick<Runtime, "backends" | "catalog">,
  filter: ExportFilter,
): AsyncGenerator<Assignment[]> {
  let shard = { sessions: [] as Assignment[], events: 0, bytes: 0 };
  for await (const { entry } of runtime.catalog.walk(undefined, 1000)) {
    const { id, listing } = entry;
    if (
      id === trailId ||
      entry.purgedAt ||
      (listing && (filter.project ?? listing.access.project) !== listing.access.project)
    )
      continue;
    const listedSeq = listing?.head.seq;
    if (listing && entry.projectedSeq === listedSeq && isOutside(listing, filter))
      shard.sessions.push({ id, listedSeq, outside: true });
    else if ((listing?.sizeBytes ?? 0) > limits.exportSessionBytesMax)
      for await (const range of splitSession(runtime, id)) yield [{ ...range, listedSeq }];
    else {
      shard.sessions.push({ id, listedSeq });
      shard.events += listedSeq ?? 0;
      shard.bytes += listing?.sizeBytes ?? 0;
    }
    if (
      shard.sessions.length < sessionShardLimits.sessionsMax &&
      shard.events < sessionShardLimits.eventsMax &&
      shard.bytes < sessionShardLimits.bytesMax
    )
      continue;
    yield shard.sessions;
    shard = { sessions: [], events: 0, bytes: 0 };
  }
  if (shard.sessions.length > 0) yield shard.sessions;
}
