import { minuteMs } from "../limits.ts";
import type { Clock } from "../ports/effects.ts";

const marginMsMax = 2 * minuteMs;

/** The time that a job has. It runs out early enough for the step at hand to finish before the deadline. */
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

  /** A share of what is left, so that one kind of work cannot starve the next. */
  share(fraction: number): Budget {
    const now = this.clock.now();
    return new Budget(this.clock, now + (this.#stopAt - now) * fraction);
  }
}
