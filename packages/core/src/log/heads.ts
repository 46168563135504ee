import { LRUCache } from "lru-cache";
import { limits } from "../base/limits.ts";
import type { Commit } from "../ports/commits.ts";
import type { Clock } from "../ports/effects.ts";

/** About what a commit takes in memory. */
export const headBytes = ({ body }: Commit): number =>
  500 + (body.kind === "inline" ? body.bytes.buffer.byteLength : 0);

/** Whether a remembered head may still be used. If the clock has gone back, its age is unknown. */
export function isTrusted(seenAt: number, clock: Clock): boolean {
  const ageMs = clock.now() - seenAt;
  return ageMs >= 0 && ageMs <= limits.headTrustMs;
}

/**
 * The heads that a writer remembers, so that the usual append is one put and no read. One may be stale:
 * the put then collides. That holds only while the next slot cannot have been filled and trimmed again,
 * which is why they expire, by the wall clock.
 */
export class RememberedHeads {
  readonly #heads = new LRUCache<string, { head: Commit; seenAt: number }>({
    maxSize: limits.headCacheBytes,
    sizeCalculation: ({ head }) => headBytes(head),
  });

  constructor(private readonly clock: Clock) {}

  get(sessionId: string): Commit | undefined {
    const known = this.#heads.get(sessionId);
    return known && isTrusted(known.seenAt, this.clock) ? known.head : undefined;
  }

  /** `seenAt` is from before the call that showed the head: the process may have been frozen since. */
  set(head: Commit, seenAt: number): void {
    this.#heads.set(head.sessionId, { head, seenAt });
  }
}
