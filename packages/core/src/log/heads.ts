import { LRUCache } from "lru-cache";
import { limits } from "../limits.ts";
import type { Commit } from "../ports/commits.ts";
import type { Clock } from "../ports/effects.ts";

/** About what a commit takes in memory. */
export const headBytes = ({ body }: Commit): number =>
  500 + (body.kind === "inline" ? body.bytes.buffer.byteLength : 0);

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
    const ageMs = this.clock.now() - (known?.seenAt ?? 0);
    return ageMs >= 0 && ageMs <= limits.headTrustMs ? known?.head : undefined;
  }

  /** `seenAt` is from before the call that showed the head: the process may have been frozen since. */
  set(head: Commit, seenAt: number): void {
    this.#heads.set(head.sessionId, { head, seenAt });
  }
}
