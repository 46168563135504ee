import { hash } from "node:crypto";
import { type Access, type Head, trailId } from "../events/event.ts";
import { type RowFormat, versioned } from "../ports/documents.ts";
import type { Row, RowKey } from "../ports/rows.ts";
import { type Counters, counterNames } from "../session/counters.ts";
import type { SummaryData } from "../session/summary.ts";
import type { StoredTokens } from "../session/token-table.ts";

/** A session as it was when the catalog last looked. */
export interface Listing {
  access: Access;
  head: Head;
  sizeBytes: number;
  updatedAt: number;
  summary: SummaryData;
  counters: Counters;
  /** Absent if there are none. "apart" says that they are too many for the entry, and have a row of their own. */
  tokens?: StoredTokens | "apart";
  /** The tokens come from telemetry, which books a subagent's work to its parent. */
  fromTelemetry?: true;
  pendingApprovals: number;
}

/** What the catalog knows of a session. All of it can be worked out again, and any of it may lag. */
export interface CatalogEntry {
  id: string;
  /** Absent until the session's first commit is seen, and again once it is purged. */
  listing?: Listing;
  /** The newest record that the followers have taken in this generation. */
  projectedSeq?: number;
  /** The `Projector.rules` under which the session is projected. */
  rules?: string;
  /** Rises with each rebuild, and tells its rows and snapshots from those of an earlier one. */
  generation?: number;
  /** Set until this generation first reaches the session's head. */
  rebuilding?: boolean;
  /** During a rebuild: the newest record that an earlier generation took. */
  followedSeq?: number;
  /** The seq of the session's newest order to erase events that this generation follows. */
  lastErasure?: number;
  /** The end of the newest commit that may have changed which requests wait, until that commit is projected. */
  approvalsSeq?: number;
  /** The seqs of the snapshots that are kept, ascending. */
  snapshots?: number[];
  /** One more snapshot, which the API does not list: made after a restore, or at the end of a slice. */
  restoreSnapshot?: number;
  sealedSeq?: number;
  /** How far the archive reaches. */
  archivedSeq?: number;
  /** The size of the records that have left the table for segments or the archive. */
  rolledBytes?: number;
  /** When the lifecycle job should next look at it. */
  dueAt?: number;
  sweptAt?: number;
  /** When the lifecycle job began to project or archive it. If it is still set in a later run, the session may have crashed the job. */
  triedAt?: number;
  hold?: boolean;
  purgedAt?: number;
  purgeSealed?: boolean;
  /** Its content has been erased for the second and last time. */
  erased?: boolean;
  /** Of a purged fork: its parent, through which its own forks are still found. */
  forkOf?: string;
}

/**
 * An entry is near 1 KB, above which it and each of its index items cost double. So a listing with tokens makes room
 * for them by storing its counters by position, in the order of `counterNames`, where new ones go last.
 */
type StoredListing = Omit<Listing, "counters"> & { counters: Counters | number[] };

function packed(listing: Listing): StoredListing {
  return listing.tokens
    ? { ...listing, counters: counterNames.map((name) => listing.counters[name]) }
    : listing;
}

function unpacked({ counters, ...listing }: StoredListing): Listing {
  if (!Array.isArray(counters)) return { ...listing, counters };
  const named = counterNames.map((name, position) => [name, counters[position] ?? 0]);
  return { ...listing, counters: Object.fromEntries(named) as Counters };
}

type StoredEntry = Omit<CatalogEntry, "listing"> & { listing?: StoredListing; rulesSeq?: number };

const storedFormat = versioned<StoredEntry>("A catalog entry", 1);

/**
 * A stored entry says how far its `rules` were applied. Release 0.1.0, which runs beside this one during an upgrade,
 * moves `projectedSeq` by its own rules and keeps the other members. Such an entry is read as having no rules, so its
 * session is rebuilt.
 */
export const entryFormat: RowFormat<CatalogEntry> = {
  parse(body) {
    const { rulesSeq, listing, ...entry } = storedFormat.parse(body);
    if (rulesSeq !== entry.projectedSeq) delete entry.rules;
    return listing ? { ...entry, listing: unpacked(listing) } : entry;
  },
  stringify: (entry) =>
    storedFormat.stringify({
      ...entry,
      listing: entry.listing && packed(entry.listing),
      rulesSeq: entry.projectedSeq,
    }),
};

/** The seqs of all of a session's snapshots, ascending. */
export function allSnapshots({ snapshots = [], restoreSnapshot }: Partial<CatalogEntry> = {}): number[] {
  return restoreSnapshot === undefined ? snapshots : [...snapshots, restoreSnapshot].sort((a, b) => a - b);
}

export const statuses = ["active", "archived"] as const;

export type Status = (typeof statuses)[number];

export function statusAt(entry: CatalogEntry | undefined, headSeq: number): Status {
  return entry?.archivedSeq === headSeq ? "archived" : "active";
}

// Partitions of the table and of each index. Each takes 1,000 writes a second, and DynamoDB cannot split one whose
// keys only grow. Stored keys depend on both counts.
export const tableShards = 64;
export const indexShards = 8;

export const everyIndexShard = Array.from({ length: indexShards }, (_, shard) => shard);

const digest = (id: string): Buffer => hash("sha256", id, "buffer");

export const tablePartition = (shard: number): string => `s${shard}`;

export function entryKey(id: string): RowKey {
  return { partition: tablePartition(digest(id).readUInt8() % tableShards), sort: id };
}

export const statusPartition = (status: Status, shard: number): string =>
  `${status === "active" ? "a" : "z"}${shard}`;

/** A time or size as text that sorts in numeric order. Short, since an item over 1 KB costs double. */
export const sortable = (count: number): string => Math.floor(count).toString(36).padStart(9, "0");

export const indexShardOf = (id: string): number => digest(id).readUInt8() % indexShards;

const sortKeyAt = (id: string, count: number): string =>
  sortable(count) + digest(id).toString("base64url", 1, 7);

export const sortOrders = ["updated", "created", "size"] as const;

export type SortOrder = (typeof sortOrders)[number];

/** A session's sort key in an order. It is the same in the team's index and the scope index, so one cursor serves both. */
export function sortKeyOf(id: string, { updatedAt, summary, sizeBytes }: Listing, order: SortOrder): string {
  return sortKeyAt(id, { updated: updatedAt, created: summary.createdAt, size: sizeBytes }[order]);
}

/** An entry's index keys. The indexes that list work for a job are sparse, so the job reads no other entry. */
export function indexesOf(entry: CatalogEntry): NonNullable<Row["indexes"]> {
  const { id, listing, dueAt } = entry;
  const shard = indexShardOf(id);
  const at = (partition: string | number, count: number): RowKey => ({
    partition: String(partition),
    sort: sortKeyAt(id, count),
  });

  const indexes: NonNullable<Row["indexes"]> = {};
  if (dueAt !== undefined) indexes.due = at(shard, dueAt);
  const unsealed = listing
    ? listing.head.seq > (entry.sealedSeq ?? 0)
    : entry.purgedAt !== undefined && !entry.purgeSealed;
  if (unsealed) indexes.unsealed = at(shard, 0);
  if (entry.forkOf) indexes.parent = at(entry.forkOf, 0);
  if (!listing || id === trailId) return indexes;

  const { summary, updatedAt } = listing;
  const partition = statusPartition(statusAt(entry, listing.head.seq), shard);
  for (const order of sortOrders) indexes[order] = { partition, sort: sortKeyOf(id, listing, order) };
  if (summary.parentId) indexes.parent = at(summary.parentId, summary.createdAt);
  if (listing.pendingApprovals > 0 || entry.approvalsSeq) indexes.waiting = at(shard, updatedAt);
  return indexes;
}
