import { minuteMs } from "../../base/limits.ts";
import type { Config } from "../../config/config.ts";
import type { Commit } from "../../ports/commits.ts";
import type { Clock } from "../../ports/effects.ts";
import type { Follower, Pass, Slice } from "../follower.ts";
import { type Catalog, listingOf } from "./catalog.ts";
import { listedTokens } from "./session-tokens.ts";

/**
 * A session that was updated this recently is already marked busy in the scope index, so its projection leaves that
 * index alone. The projection must end before the session can be marked quiet: this + the longest job < `quietMs`.
 */
const stillBusyMs = 10 * minuteMs;

export const rotationBytes = (config: Config): number => config.storage.rotation.max_size_mb * 1_000_000;

/** Whether more of the session is in the table than the config allows. */
export const needsRotation = (config: Config, head: Commit, rolledBytes = 0): boolean =>
  head.sizeBytes - rolledBytes > rotationBytes(config);

/** Keeps each session's listing, its rows in the scope index, and the time at which it is due for rotation. */
export function catalogFollower(catalog: Catalog, config: Config, clock: Clock): Follower {
  function pass({ head, entry, after, through, generation, session }: Slice): Pass {
    // A listing describes a whole session, so the old one stays until a slice reaches the head.
    const reachesHead = through === head.last;
    // A fork or a first append is listed before it is projected, but is not yet in the scope index.
    const indexedAt = after > 0 && !entry.rebuilding ? entry.listing?.updatedAt : undefined;
    return {
      async store() {
        // A row that is no longer needed is written once more, so that it keeps nothing of an erased event.
        if (reachesHead && [listedTokens(session.summary).tokens, entry.listing?.tokens].includes("apart"))
          await catalog.tokens.keepApart(head.sessionId, session.summary, generation, through);
        if (reachesHead && (indexedAt === undefined || clock.now() - indexedAt >= stillBusyMs))
          await catalog.scopes.markBusy(head.sessionId, listingOf(head, session.summary, 0));
      },
      changeEntry({ projectedSeq, dueAt, rolledBytes, listing }) {
        // Before its first projection, a session is due only so that an unused reservation is removed.
        const dueBefore = projectedSeq === undefined ? undefined : dueAt;
        const full = needsRotation(config, head, rolledBytes);
        const newer = reachesHead && head.last >= (listing?.head.seq ?? 0);
        return {
          dueAt: full ? Math.min(dueBefore ?? head.writtenAt, head.writtenAt) : dueBefore,
          listing: newer ? listingOf(head, session.summary, listing?.pendingApprovals ?? 0) : listing,
        };
      },
    };
  }

  return {
    version: "catalog 1",
    follow: pass,
    rebuild: pass,
    async forget({ sessionId, access }) {
      await catalog.tokens.remove(sessionId);
      await catalog.scopes.remove(sessionId, access);
    },
  };
}
