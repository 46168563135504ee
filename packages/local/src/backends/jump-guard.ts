import { limits, minuteMs, secondMs } from "@trajectory/core";
import type { CommitEraser } from "@trajectory/core/ports";

const clockCheckMs = 5 * secondMs;
/** A gap this long between two readings of the clock is a jump. */
const clockJumpMs = minuteMs;

/**
 * Withholds deletes for a while after the machine's clock jumps. A laptop can sleep between a writer's choice of a
 * `seq` and its put. If the commit at that `seq` were deleted on waking, the put would succeed where it should collide.
 *
 * A jump is detected as a missed heartbeat, because whether a monotonic clock runs during sleep depends on the system.
 */
export function guardAgainstJumps(eraser: CommitEraser): CommitEraser & { stop(): void } {
  let lastReading = Date.now();
  let withheldUntil = 0;

  function readClock(): number {
    const now = Date.now();
    if (Math.abs(now - lastReading) > clockJumpMs) withheldUntil = now + limits.jobMsMax;
    lastReading = now;
    return now;
  }

  const heartbeat = setInterval(readClock, clockCheckMs).unref();
  return {
    delete: async (sessionId, first) =>
      readClock() < withheldUntil ? "withheld" : eraser.delete(sessionId, first),
    stop: () => clearInterval(heartbeat),
  };
}
