import type { Listing } from "../derived/entry.ts";
import { trailId } from "../events/event.ts";
import { Ledger } from "../ledger/ledger.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { ExportFilter } from "./export.ts";
import { exportLimits } from "./limits.ts";

/** A session for a worker to read, or a piece of a very large one. */
export interface Assignment {
  id: string;
  /** Its head in the catalog. The log is read later, so it is behind this only if it has lost something. */
  listedSeq?: number;
  /** The catalog puts it outside the period. That holds only if its head is still at `listedSeq`. */
  outside?: true;
  /** A piece: the records after the one seq, up to the other or else the head. */
  after?: number;
  through?: number;
}

function isOutside({ summary, updatedAt }: Listing, { from, to, by }: ExportFilter): boolean {
  const [earliest, latest] =
    by === "received"
      ? [summary.createdAt, updatedAt]
      : (summary.timestamps ?? [0, Number.POSITIVE_INFINITY]);
  return latest < (from ?? 0) || earliest >= (to ?? Number.POSITIVE_INFINITY);
}

/** The ledger's leaves say where in a session its bytes are. */
async function* piecesOf({ backends }: Pick<Runtime, "backends">, id: string): AsyncGenerator<Assignment> {
  const ledger = new Ledger(backends.ledger);
  let after = 0;
  let bytes = 0;
  for await (const { leaf } of ledger.leavesOf(id, { start: 0, end: await ledger.size() })) {
    bytes += leaf.type === "seal" ? leaf.bytes : 0;
    if (bytes < exportLimits.sessionPieceBytesMax) continue;
    yield { id, after, through: leaf.to.seq };
    [after, bytes] = [leaf.to.seq, 0];
  }
  yield { id, after };
}

/** Shares out every session that may be in the export. It walks the catalog itself, since an index could miss one. */
export async function* planSessionParts(
  runtime: Pick<Runtime, "backends" | "catalog">,
  filter: ExportFilter,
): AsyncGenerator<Assignment[]> {
  const { partSessionsMax, partEventsMax, partBytesMax, sessionPieceBytesMax } = exportLimits;
  let part = { sessions: [] as Assignment[], events: 0, bytes: 0 };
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
      part.sessions.push({ id, listedSeq, outside: true });
    else if ((listing?.sizeBytes ?? 0) > sessionPieceBytesMax)
      for await (const piece of piecesOf(runtime, id)) yield [{ ...piece, listedSeq }];
    else {
      part.sessions.push({ id, listedSeq });
      part.events += listedSeq ?? 0;
      part.bytes += listing?.sizeBytes ?? 0;
    }
    if (part.sessions.length < partSessionsMax && part.events < partEventsMax && part.bytes < partBytesMax)
      continue;
    yield part.sessions;
    part = { sessions: [], events: 0, bytes: 0 };
  }
  if (part.sessions.length > 0) yield part.sessions;
}
