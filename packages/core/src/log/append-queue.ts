import { TrajectoryError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { Clock } from "../ports/effects.ts";

interface Queue {
  /** Settles when the newest append in the queue has ended. */
  last: Promise<unknown>;
  waiting: number;
  served: number;
}

const appendsBetweenPauses = 8;
const pauseMsMax = 100;

/** Runs one process's appends to a session one after another: side by side they would only collide. */
export class AppendQueue {
  readonly #queues = new Map<string, Queue>();

  constructor(private readonly clock: Clock) {}

  async run<T>(sessionId: string, work: () => Promise<T>): Promise<T> {
    const queue = this.#queues.get(sessionId) ?? { last: Promise.resolve(), waiting: 0, served: 0 };
    if (queue.waiting >= limits.sessionQueueMax) throw sessionBusy(sessionId);
    this.#queues.set(sessionId, queue);
    queue.waiting++;
    let startedAt = 0;
    const result = queue.last.then(() => {
      startedAt = this.clock.now();
      return work();
    });
    const leave = async (): Promise<void> => {
      if (--queue.waiting === 0) this.#queues.delete(sessionId);
      // Another process needs time for a read and a put. A queue that never rested would never give it that.
      else if (++queue.served % appendsBetweenPauses === 0) {
        await this.clock.sleep(Math.min(Math.max(1, 2 * (this.clock.now() - startedAt)), pauseMsMax));
      }
    };
    queue.last = result.then(leave, leave);
    return result;
  }
}

export function sessionBusy(sessionId: string): TrajectoryError {
  return new TrajectoryError(
    "overloaded",
    "session_busy",
    `Too many writers are appending to ${sessionId} at once. Nothing was stored; send it again, in larger batches if you can.`,
  );
}
