import { messageOf, TrajectoryError } from "@trajectory/core";
import { askedWaitMs, backoffMs, backoffMsMax } from "../backoff.ts";
import { isTransient } from "../errors.ts";
import type { Transport } from "../transport.ts";
import { timerMs } from "../waiting.ts";
import type { Backlog } from "./backlog.ts";
import { deliver, type Report } from "./chunk.ts";

interface Waiter {
  /** The backlog's `deliveredChunks` at which this waiter's events are all in. */
  target: number;
  finish(delivered: boolean): void;
}

export interface SenderHooks {
  report: Report;
  /** The server has taken a chunk. */
  onDelivered(): void;
}

/** When to make the last try of a wait of `seconds`, so that its answer can still arrive in time. */
export function lastTryDelayMs(seconds: number): number {
  return timerMs(Math.max(seconds - 1, seconds / 2));
}

/** Empties a backlog one chunk at a time, so that events arrive in order. Its timers hold no process open. */
export class Sender {
  readonly #waiters = new Set<Waiter>();
  readonly #stopped = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #sending = false;
  #failures = 0;
  /** The time before which the server asked not to be called. */
  quietUntil = 0;
  /** The kind of failure that was reported last, so that a run of them is reported once. */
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
    const { deliveredChunks, chunks } = this.backlog;
    if (chunks.length === 0 || this.signal.aborted || signal?.aborted)
      return Promise.resolve(chunks.length === 0);
    this.#failures = 0;
    this.#reschedule(Math.max(0, this.quietUntil - Date.now()));
    return new Promise((resolve) => {
      const giveUp = (): void => waiter.finish(false);
      const deadline = setTimeout(giveUp, timerMs(seconds));
      signal?.addEventListener("abort", giveUp);
      const waiter: Waiter = {
        target: deliveredChunks + chunks.length,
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

  /** As `flush`, with one more try shortly before the time is up, since a longer backoff would lose the events. */
  async finalFlush(seconds: number): Promise<boolean> {
    const lastTry = setTimeout(() => this.#reschedule(0), lastTryDelayMs(seconds));
    return this.flush(seconds).finally(() => clearTimeout(lastTry));
  }

  #reschedule(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.schedule(delayMs);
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
        for (const waiter of this.#waiters)
          if (waiter.target <= this.backlog.deliveredChunks) waiter.finish(true);
        // Events recorded during this request linger too, or a busy agent would pay for a request every round trip.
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
    this.quietUntil = Date.now() + askedWaitMs(cause);
    // A refused key or session is tried again too, slowly, since a token may be renewed. Flushes do not wait for that.
    const temporary = isTransient(cause);
    this.schedule(temporary ? backoffMs(++this.#failures, cause) : backoffMsMax);
    if (!temporary) for (const waiter of this.#waiters) waiter.finish(false);

    const error = asFailure(cause, "Events are waiting, and will be sent again");
    const streak = temporary ? "outage" : error.code;
    if (streak !== this.#reported) this.hooks.report(error);
    this.#reported = streak;
  }
}

/** Any fault as the error that a recorder reports, whose message starts with what it means for the events. */
export function asFailure(cause: unknown, consequence: string): TrajectoryError {
  const { kind, code } =
    cause instanceof TrajectoryError ? cause : ({ kind: "invalid", code: "recorder_failed" } as const);
  return new TrajectoryError(kind, code, `${consequence}: ${messageOf(cause)}`, {}, { cause });
}
