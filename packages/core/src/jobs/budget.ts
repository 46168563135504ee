import { minuteMs } from "../base/limits.ts";
import type { Clock } from "../ports/effects.ts";

const marginMsMax = 2 * minuteMs;

/** The time that a job has. It runs out early enough for the current step to finish before the deadline. */
export class Budget {
  readonly #stopAt: number;

  constructor(
    private readonly clock: Clock,
    readonly deadline: number,
  ) {
    this.#stopAt = deadline - Math.min(marginMsMax, (deadline - clock.now()) / 4);
  }

  get spent(): boolean {
    return this.clock.now() >= this.#stopAt;
  }

  /**
   * Works on the items that there is time to begin, `atOnce` at a time. A fault is thrown only once all work has
   * stopped: Lambda would freeze the rest, and let it go on long after its deadline.
   */
  async forEach<T>(
    items: AsyncIterable<T> | Iterable<T>,
    atOnce: number,
    work: (item: T) => Promise<unknown>,
  ): Promise<void> {
    const shared = (async function* () {
      yield* items;
    })();
    const worker = async (): Promise<void> => {
      for await (const item of shared) {
        if (this.spent) return;
        await work(item);
      }
    };
    for (const outcome of await Promise.allSettled(Array.from({ length: atOnce }, worker)))
      if (outcome.status === "rejected") throw outcome.reason;
  }

  /** A fraction of the time that is left, so that one kind of work cannot starve the next. */
  portion(fraction: number): Budget {
    const now = this.clock.now();
    return new Budget(this.clock, now + (this.#stopAt - now) * fraction);
  }
}
