import { LRUCache } from "lru-cache";
import { limits } from "../base/limits.ts";
import type { Commit } from "../ports/commits.ts";
import type { Clock } from "../ports/effects.ts";

const cacheBytes = 16 * 1024 * 1024;

/** About what a commit takes in memory. */
export const headBytes = ({ body }: Commit): number =>
  500 + (body.kind === "inline" ? body.bytes.buffer.byteLength : 0);

/** Whether a remembered head may still be used. If the clock has gone back, its age is unknown. */
export function isTrusted(seenAt: number, clock: Clock): boolean {
  const ageMs = clock.now() - seenAt;
  return ageMs >= 0 && ageMs <= limits.headTrustMs;
}

export interface RememberedHead {
  head: Commit;
  /** The time before the call that showed the head, because the process may have been frozen during that call. */
  seenAt: number;
  /** Whether this process's last read of the head found that another process had appended. */
  contended: boolean;
}

/**
 * The heads that a writer remembers, so that the usual append is one put and no read. A stale head does no harm,
 * because the put after it collides with another writer's commit. That holds only until the lifecycle job moves that
 * commit to a segment and deletes it from the table, so remembered heads expire long before, by the wall clock.
 */
export class RememberedHeads {
  readonly #heads = new LRUCache<string, RememberedHead>({
    maxSize: cacheBytes,
    sizeCalculation: ({ head }) => headBytes(head),
  });

  constructor(private readonly clock: Clock) {}

  get(sessionId: string): RememberedHead | undefined {
    const known = this.#heads.get(sessionId);
    return known && isTrusted(known.seenAt, this.clock) ? known : undefined;
  }

  set({ head, seenAt, contended }: RememberedHead): void {
    // A copy, because the reader keeps the commits that came with a head for as long as that object lives.
    this.#heads.set(head.sessionId, { head: { ...head }, seenAt, contended });
  }
}
