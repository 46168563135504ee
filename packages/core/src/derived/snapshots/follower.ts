import type { Config } from "../../config/config.ts";
import { allSnapshots } from "../entry.ts";
import type { Follower, Pass, Slice } from "../follower.ts";
import type { Snapshots } from "./snapshots.ts";

/** With snapshots off, one is still kept but not shown, because each projection would otherwise replay the session. */
const hiddenSnapshots = { interval: 1000, max_snapshots: 1 };

/**
 * Keeps snapshots, and the id chunks on which they depend. A projection writes one at the last multiple of the
 * interval that it passes, and an unlisted one after a restore.
 */
export function snapshotsFollower(snapshots: Snapshots, { storage }: Config): Follower {
  const { interval, max_snapshots } = storage.snapshots.enabled ? storage.snapshots : hiddenSnapshots;

  /** `rewritten` holds the seqs of existing snapshots that must be made again. */
  function pass({ head, after, through, session }: Slice, rewritten: readonly number[]): Pass {
    // Of the multiples of the interval in a slice, only the last gets a snapshot: each costs as much as 8 writes.
    const lastMultiple = through - (through % interval);
    const added = lastMultiple > after ? [lastMultiple] : [];
    // The slice's end gets one too if the next slice starts there, or if a restore may have left the others off the line.
    const atEnd = through < head.last || head.lastRestore > Math.max(after, lastMultiple);
    const wanted = new Set([...rewritten, ...added, ...(atEnd ? [through] : [])]);
    let dropped: number[] = [];
    return {
      add: ({ seq }) => (wanted.has(seq) ? session.save(head) : undefined),
      changeEntry(current) {
        const listed = [...new Set([...(current.snapshots ?? []), ...added])]
          .sort((a, b) => a - b)
          .slice(-max_snapshots);
        const unlisted = atEnd ? through : (current.restoreSnapshot ?? 0);
        const superseded = listed.some((seq) => unlisted <= seq && seq <= through);
        const kept = { snapshots: listed, restoreSnapshot: superseded ? undefined : unlisted || undefined };
        const staying = new Set(allSnapshots(kept));
        dropped = [...new Set([...allSnapshots(current), ...added])].filter((seq) => !staying.has(seq));
        return kept;
      },
      async cleanUp() {
        await Promise.all(dropped.map((seq) => snapshots.delete(head.sessionId, seq)));
      },
    };
  }

  return {
    version: "snapshots 1",
    follow: (slice) => pass(slice, []),
    rebuild: (slice) => pass(slice, allSnapshots(slice.entry)),
  };
}
