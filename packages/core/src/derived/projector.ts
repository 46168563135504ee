import { LRUCache } from "lru-cache";
import type { Config } from "../config/config.ts";
import type { Backends } from "../ports/backends.ts";
import type { Commit } from "../ports/commits.ts";
import { type Catalog, listingOf } from "./catalog/catalog.ts";
import { catalogLimits } from "./catalog/limits.ts";
import { allSnapshots, type CatalogEntry, type Listing } from "./entry.ts";
import { Replay, type ReplayParts } from "./snapshots/replay.ts";
import { StatsTally } from "./stats/follower.ts";

export interface ProjectorParts extends ReplayParts {
  backends: Backends;
  config: Config;
  catalog: Catalog;
}

/** A long way behind, progress is saved this often, so that a function which times out still gains. */
const sliceRecordsMax = 100_000;

/** With snapshots off, one is still kept unlisted: without it each projection would replay the session. */
const unlistedSnapshots = { interval: 1000, max_snapshots: 1 };

export const rotationBytes = (config: Config): number => config.storage.rotation.max_size_mb * 1_000_000;

/** Whether more of the session is in the table than the config allows. */
export const needsRotation = (config: Config, head: Commit, rolledBytes = 0): boolean =>
  head.sizeBytes - rolledBytes > rotationBytes(config);

/**
 * Brings what derives from a session (its catalog entry, snapshots, id chunks and statistics) up to its
 * head. It reads only the log, so a stream record is just a hint: late, repeated or lost, it does no harm.
 */
export class Projector {
  /** Where each session's last projection ended. Going on from there spares a snapshot's read and a commit's. */
  readonly #replays = new LRUCache<string, Replay>({
    maxSize: 16 * 2 ** 20,
    sizeCalculation: (replay) => replay.memoryBytes,
  });

  constructor(private readonly parts: ProjectorParts) {}

  async project(sessionId: string): Promise<void> {
    const { reader, catalog } = this.parts;
    const [head, found] = await Promise.all([reader.head(sessionId), catalog.get(sessionId)]);
    if (!head) return;
    if (head.body.kind === "tombstone") return this.#unlist(head);
    for (let entry = found; (entry?.projectedSeq ?? 0) < head.last && !entry?.purgedAt; ) {
      entry = await this.#advance(head, entry);
    }
  }

  async #unlist({ sessionId, writtenAt }: Commit): Promise<void> {
    const purged = {
      listing: undefined,
      snapshots: undefined,
      restoreSnapshot: undefined,
      purgedAt: writtenAt,
      dueAt: writtenAt,
    };
    await this.parts.catalog.update(sessionId, ({ purgedAt, listing }) => {
      const forkOf = listing?.summary.relation === "fork" ? listing.summary.parentId : undefined;
      return purgedAt ? undefined : { ...purged, forkOf };
    });
  }

  async #advance(head: Commit, entry: CatalogEntry | undefined): Promise<CatalogEntry | undefined> {
    const { backends, config, reader, snapshots, catalog } = this.parts;
    const { interval, max_snapshots } = config.storage.snapshots.enabled
      ? config.storage.snapshots
      : unlistedSnapshots;
    const projected = entry?.projectedSeq ?? 0;
    const target = Math.min(head.last, projected + Math.max(sliceRecordsMax, interval));
    // Taken now, since the replay goes on to change the summary that a listing from the last slice shares.
    const lastUpdate = projected > 0 && hasBegun(entry?.listing) ? entry?.listing?.updatedAt : undefined;
    const replay = await this.#replayFor(head, entry);
    const tally = new StatsTally(backends, head);

    // Of the snapshots that are due, only the last is written: they are the largest part of the bill.
    const due = target - (target % interval);
    const saved = due > replay.seq ? [due] : [];
    for await (const records of reader.records(head, { first: replay.seq + 1, last: target })) {
      for (const record of records) {
        replay.add(record);
        if (record.seq > projected) tally.add(record);
        if (record.seq === due) await replay.save(head);
      }
    }
    const restored = target === head.last && head.lastRestore > Math.max(projected, due);
    if (restored) await replay.save(head);
    await tally.flush();
    if (target === head.last && replay.hash !== head.hash)
      backends.telemetry.alarm("chain_broken", { sessionId: head.sessionId, seq: target });

    const listing = listingOf(head, replay.summary, (await replay.state(head)).pendingApprovals.length);
    const awake = lastUpdate !== undefined && backends.clock.now() - lastUpdate < catalogLimits.awakeMs;
    if (!awake && hasBegun(listing)) await catalog.scopes.markBusy(head.sessionId, listing);
    const dropped = new Set<number>();
    const updated = await catalog.update(head.sessionId, (current) => {
      if (current.purgedAt) return undefined;
      const listed = [...new Set([...(current.snapshots ?? []), ...saved])]
        .sort((a, b) => a - b)
        .slice(-max_snapshots);
      const afterRestore = Math.max(current.restoreSnapshot ?? 0, restored ? target : 0);
      const kept = {
        snapshots: listed,
        restoreSnapshot: afterRestore > (listed.at(-1) ?? 0) ? afterRestore : undefined,
      };
      const staying = new Set(allSnapshots(kept));
      for (const seq of [...allSnapshots(current), ...saved]) if (!staying.has(seq)) dropped.add(seq);
      if ((current.projectedSeq ?? 0) >= target) return kept;
      const full = needsRotation(config, head, current.rolledBytes);
      // Before the first projection it is due only in case it never reaches the log.
      const dueBefore = current.projectedSeq ? current.dueAt : undefined;
      const dueAt = full ? Math.min(dueBefore ?? head.writtenAt, head.writtenAt) : dueBefore;
      const newer = (current.listing?.head.seq ?? 0) > head.last;
      return { ...kept, projectedSeq: target, dueAt, listing: newer ? current.listing : listing };
    });
    await Promise.all([...dropped].map((seq) => snapshots.delete(head.sessionId, seq)));
    this.#replays.set(head.sessionId, replay);
    return updated;
  }

  /** A replay that is no further than the catalog, and is this projection's alone. */
  async #replayFor(head: Commit, entry: CatalogEntry | undefined): Promise<Replay> {
    const projected = entry?.projectedSeq ?? 0;
    const kept = this.#replays.get(head.sessionId);
    this.#replays.delete(head.sessionId);
    if (kept?.seq === projected) return kept;
    const from = await this.parts.snapshots.newest(head, (seq) => seq <= projected, allSnapshots(entry));
    return new Replay(this.parts, head.sessionId, from);
  }
}

/** A long fork has no time of creation, and so no place for its cards, until its own records are reached. */
function hasBegun(listing: Listing | undefined): boolean {
  return (listing?.summary.createdAt ?? 0) > 0;
}
