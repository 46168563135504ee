import { messageOf, TrajectoryError } from "@trajectory/core";
import { backoffMs } from "../backoff.ts";
import { ApiError, isTransient } from "../errors.ts";
import { sdkLimits } from "../limits.ts";
import type { Transport } from "../transport.ts";
import { timerMs } from "../waiting.ts";
import type { Backlog } from "./backlog.ts";
import { deliver, type Report } from "./chunk.ts";

interface Waiter {
  /** The backlog's `settled` at which it is satisfied. */
  target: number;
  finish(delivered: boolean): void;
}

export interface SenderHooks {
  report: Report;
  /** The server has taken a chunk. */
  onDelivered(): void;
}

/** Empties a backlog one chunk at a time, which is what keeps the order. Its timers hold no process open. */
export class Sender {
  readonly #waiters = new Set<Waiter>();
  readonly #stopped = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #sending = false;
  #failures = 0;
  /** The time before which the server asked not to be called. */
  #quietUntil = 0;
  #reported: string | undefined;

  constructor(
    private readonly transport: Transport,
    private readonly backlog: Backlog,
    private readonly lingerMs: number,
    private readonly hooks: SenderHooks,
  ) {}

  get signal(): AbortSignal {
    return this.#stopped.signal;
  }

  /** Starts after `delayMs`, unless it is sending or waiting already. */
  schedule(delayMs = this.lingerMs): void {
    if (this.#sending || this.#timer || this.signal.aborted) return;
    this.#timer = setTimeout(() => void this.#send(), delayMs).unref();
  }

  /** Whether all that is in the backlog now was delivered within `seconds`. */
  flush(seconds: number, signal?: AbortSignal): Promise<boolean> {
    const { settled, chunks } = this.backlog;
    if (chunks.length === 0 || this.signal.aborted || signal?.aborted)
      return Promise.resolve(chunks.length === 0);
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#failures = 0;
    this.schedule(Math.max(0, this.#quietUntil - Date.now()));
    return new Promise((resolve) => {
      const giveUp = (): void => waiter.finish(false);
      const deadline = setTimeout(giveUp, timerMs(seconds));
      signal?.addEventListener("abort", giveUp);
      const waiter: Waiter = {
        target: settled + chunks.length,
        finish: (delivered) => {
          clearTimeout(deadline);
          signal?.removeEventListener("abort", giveUp);
          this.#waiters.delete(waiter);
          resolve(delivered);
        },
      };
      this.#waiters.add(waiter);
    });
  }

  stop(): void {
    this.#stopped.abort();
    clearTimeout(this.#timer);
    for (const waiter of this.#waiters) waiter.finish(false);
  }

  async #send(): Promise<void> {
    this.#timer = undefined;
    this.#sending = true;
    try {
      for (let chunk = this.backlog.first(); chunk; chunk = this.backlog.first()) {
        await deliver(this.transport, chunk, this.hooks.report, this.signal);
        this.backlog.shift();
        this.#failures = 0;
        this.#reported = undefined;
        this.hooks.onDelivered();
        for (const waiter of this.#waiters) if (waiter.target <= this.backlog.settled) waiter.finish(true);
        // Sending each trickle at once would cost a request, and a write unit, for every round trip.
        if (this.backlog.isFilling && this.#waiters.size === 0) break;
      }
      this.#sending = false;
      if (this.backlog.isFilling) this.schedule();
    } catch (error) {
      this.#sending = false;
      if (!this.signal.aborted) this.#retryAfter(error);
    }
  }

  #retryAfter(cause: unknown): void {
    const askedMs = cause instanceof ApiError ? (cause.retryAfterMs ?? 0) : 0;
    this.#quietUntil = Date.now() + Math.min(askedMs, sdkLimits.retryAfterMsMax);
    // A refused key or session is tried again too, as a token may be renewed, but seldom; nobody waits for it.
    const passing = isTransient(cause);
    this.schedule(passing ? backoffMs(++this.#failures, cause) : sdkLimits.backoffMsMax);
    if (!passing) for (const waiter of this.#waiters) waiter.finish(false);

    const error = asFailure(cause, "Events are waiting, and will be sent again");
    const streak = passing ? "outage" : error.code;
    if (streak !== this.#reported) this.hooks.report(error);
    this.#reported = streak;
  }
}

/** Any fault as the error that a recorder reports, with what it means for the events in front. */
export function asFailure(cause: unknown, consequence: string): TrajectoryError {
  const { kind, code } =
    cause instanceof TrajectoryError ? cause : ({ kind: "invalid", code: "recorder_failed" } as const);
  return new TrajectoryError(kind, code, `${consequence}: ${messageOf(cause)}`, {}, { cause });
}
