import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { isKind } from "../base/errors.ts";
import { secondMs } from "../base/limits.ts";
import type { LogRecord } from "../events/record.ts";
import type { Commit } from "../ports/commits.ts";
import { rulesVersion } from "../session/rules-version.ts";
import { withoutTextsOf } from "../session/summary.ts";
import type { CatalogEntry } from "./entry.ts";
import type { Follower, Pass, Slice } from "./follower.ts";
import { createFollowers, type FollowerParts } from "./followers.ts";
import { Replay, type ReplayParts } from "./snapshots/replay.ts";

const replayCacheBytes = 16 * 2 ** 20;
/** When other instances have taken a session further than this, fetching a snapshot costs less than reading on. */
const readOnRecordsMax = 40;

/**
 * Brings everything that derives from a session up to its head. It reads only the log, so a stream record is just
 * a hint: late, repeated or lost, it does no harm.
 */
export class Projector {
  /** A digest of the versions of the session model and the followers. An entry made with another is rebuilt. */
  readonly rules: string;
  /** Progress is saved this often, which bounds what a pass holds, and what a function that times out loses. */
  sliceRecordsMax = 20_000;
  readonly #followers: Follower[];
  /** Where each session's last projection ended. Going on from there saves reading a snapshot. */
  readonly #replays = new LRUCache<string, Replay>({
    maxSize: replayCacheBytes,
    sizeCalculation: (replay) => replay.memoryBytes,
  });

  constructor(private readonly parts: FollowerParts & ReplayParts) {
    this.#followers = createFollowers(parts);
    const versions = [rulesVersion, ...this.#followers.flatMap(({ version }) => version ?? [])];
    this.rules = hash("sha256", versions.join(), "base64url").slice(0, 6);
  }

  /** Whether a session's derived data is missing, was made with other rules, or is partly rebuilt. */
  needsRebuild({ rules, rebuilding }: CatalogEntry): boolean {
    return rules !== this.rules || rebuilding === true;
  }

  /** Follows the session to its head, rebuilding it first if need be. `stop` is asked after each slice. */
  async project(sessionId: string, stop: () => boolean = () => false): Promise<void> {
    const { reader, catalog } = this.parts;
    const [head, found] = await Promise.all([reader.head(sessionId), catalog.get(sessionId)]);
    if (!head) return;
    if (head.body.kind === "tombstone") return catalog.markPurged(head);
    // If the entry changes under it, a function of another release, or one with a newer head, has taken over.
    const isOwn = (entry?: CatalogEntry): entry is CatalogEntry =>
      entry?.rules === this.rules && entry.lastErasure === head.lastErasure;
    let entry = isOwn(found) ? found : await this.#beginRebuild(head);
    while (isOwn(entry) && !entry.purgedAt && (entry.projectedSeq ?? 0) < head.last) {
      entry = await this.#advance(head, entry);
      if (stop()) return;
    }
  }

  /** Makes all of a session's derived data again from the log. */
  async rebuild(sessionId: string): Promise<void> {
    await this.#invalidate(sessionId);
    await this.project(sessionId);
  }

  /** Deletes what the followers keep of a purged session. */
  async forgetSession(tombstone: Commit): Promise<void> {
    const { sessionId } = tombstone;
    this.#replays.delete(sessionId);
    for (const follower of this.#followers) await follower.forget?.(tombstone);
  }

  /**
   * Takes erased records' content out of the listing at once, and has the session derived again. Until it is, its
   * snapshots are passed over.
   */
  async forgetErased(head: Commit, records: readonly LogRecord[]): Promise<void> {
    await this.#beginRebuild(head);
    await this.parts.catalog.update(head.sessionId, ({ listing }) =>
      listing && listing.head.seq < (head.lastErasure ?? 0)
        ? { listing: { ...listing, summary: withoutTextsOf(listing.summary, records) } }
        : undefined,
    );
  }

  /** The commit is already stored and its projection will do the same work, so a fault here does not fail the append. */
  async onCommit(commit: Commit, records: readonly LogRecord[]): Promise<void> {
    try {
      for (const follower of this.#followers) await follower.onCommit?.(commit, records);
    } catch (error) {
      if (!isKind(error, "unavailable", "overloaded")) throw error;
      const fields = { sessionId: commit.sessionId, code: error.code };
      this.parts.backends.telemetry.error("early projection failed", fields);
    }
  }

  #invalidate(sessionId: string): Promise<CatalogEntry | undefined> {
    return this.parts.catalog.update(sessionId, ({ rules }) => (rules ? { rules: undefined } : undefined));
  }

  /**
   * Starts a new generation, which shuts out any pass of the old one that is still running. Generations follow the
   * clock, so that they also rise past those of an entry that was lost.
   */
  #beginRebuild({ sessionId, lastErasure }: Commit): Promise<CatalogEntry | undefined> {
    const { catalog, backends } = this.parts;
    const now = Math.floor(backends.clock.now() / secondMs);
    return catalog.update(sessionId, (entry) => {
      const { rules, purgedAt, generation = 0, projectedSeq, followedSeq = 0 } = entry;
      const erasedSince = (lastErasure ?? 0) - (entry.lastErasure ?? 0);
      if (purgedAt || erasedSince < 0 || (rules === this.rules && erasedSince === 0)) return undefined;
      return {
        rules: this.rules,
        lastErasure,
        generation: Math.max(generation + 1, now),
        rebuilding: true,
        followedSeq: Math.max(followedSeq, projectedSeq ?? 0) || undefined,
        projectedSeq: projectedSeq === undefined ? undefined : 0,
      };
    });
  }

  /** Takes the followers through the next slice, and returns the entry as it then stands. */
  async #advance(head: Commit, entry: CatalogEntry): Promise<CatalogEntry | undefined> {
    const { backends, reader } = this.parts;
    const { projectedSeq: after = 0, generation = 0 } = entry;
    const through = Math.min(head.last, after + this.sliceRecordsMax);
    const replay = await this.#replayFor(head, entry);
    const slice: Slice = { head, entry, after, through, generation, session: replay };
    const passes = this.#followers.map((follower) =>
      entry.rebuilding ? follower.rebuild(slice) : follower.follow(slice),
    );

    for await (const records of reader.records(head, { first: replay.seq + 1, last: through })) {
      for (const record of records) {
        replay.add(record);
        if (record.seq <= after) continue;
        for (const pass of passes) {
          // Most passes only count, and awaiting each of those would slow a long rebuild.
          const storing = pass.add?.(record);
          if (storing) await storing;
        }
      }
    }
    for (const pass of passes) await pass.store?.();
    if (through === head.last && replay.hash !== head.hash)
      backends.telemetry.alarm("chain_broken", { sessionId: head.sessionId, seq: through });

    const updated = await this.#record(slice, passes);
    this.#replays.set(head.sessionId, replay);
    return updated;
  }

  /** Writes a slice's progress and the followers' changes to the entry, unless another projection has overtaken it. */
  async #record({ head, through, generation }: Slice, passes: Pass[]): Promise<CatalogEntry | undefined> {
    let changed = false;
    const updated = await this.parts.catalog.update(head.sessionId, (current) => {
      changed =
        !current.purgedAt && current.generation === generation && (current.projectedSeq ?? 0) < through;
      if (!changed) return undefined;
      const next = { ...current };
      for (const pass of passes) Object.assign(next, pass.changeEntry?.(next));
      return {
        ...next,
        projectedSeq: through,
        rebuilding: through < head.last ? next.rebuilding : undefined,
        followedSeq: through < (next.followedSeq ?? 0) ? next.followedSeq : undefined,
      };
    });
    if (changed) for (const pass of passes) await pass.cleanUp?.();
    return updated;
  }

  /** A replay that is no further than the entry, and that no other projection is using. */
  async #replayFor(head: Commit, entry: CatalogEntry): Promise<Replay> {
    const { projectedSeq = 0, generation = 0 } = entry;
    const kept = this.#replays.get(head.sessionId);
    this.#replays.delete(head.sessionId);
    if (
      kept?.generation === generation &&
      kept.seq <= projectedSeq &&
      projectedSeq - kept.seq <= readOnRecordsMax
    )
      return kept;
    const from = await this.parts.snapshots.newestState(head, (seq) => seq <= projectedSeq, entry);
    return new Replay(this.parts, head.sessionId, generation, from);
  }
}
