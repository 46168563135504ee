import { limits } from "@trajectory/core";
import type { CommitEraser } from "@trajectory/core/ports";
import { localLimits } from "./limits.ts";

/**
 * Withholds deletes for a while after the machine's clock jumps. A laptop can sleep between a writer's choice
 * of a slot and its put; were that slot's commit trimmed on waking, the put would land in the gap.
 *
 * It watches for a missed heartbeat, because whether a monotonic clock runs during sleep depends on the system.
 */
export function guardAgainstJumps(eraser: CommitEraser): CommitEraser & { stop(): void } {
  let lastLook = Date.now();
  let withheldUntil = 0;

  function look(): number {
    const now = Date.now();
    if (Math.abs(now - lastLook) > localLimits.clockJumpMs) withheldUntil = now + limits.jobMsMax;
    lastLook = now;
    return now;
  }

  const heartbeat = setInterval(look, localLimits.clockCheckMs).unref();
  return {
    delete: async (sessionId, first) =>
      look() < withheldUntil ? "withheld" : eraser.delete(sessionId, first),
    stop: () => clearInterval(heartbeat),
  };
}
