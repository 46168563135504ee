import { pollDelayMs, secondMs } from "@trajectory/core";
import { writesMade } from "./http.ts";

/** The least time between polls of a list that someone is waiting on, and of one that they only glance at. */
export const promptPollMs = secondMs;
export const relaxedPollMs = 30 * secondMs;

/** Paces the polls for one thing on the page: quick while it changes, slow while it does not, and none while hidden. */
export class PollTimer {
  #activeAt = performance.now();
  #writesSeen = writesMade.value;

  /** Says that the last poll brought news, so that the next ones come quickly. */
  noteChange(): void {
    this.#activeAt = performance.now();
  }

  /**
   * Ends when the next poll is due, or the signal aborts. A return to the tab, and anything that this page
   * wrote since the last poll began, make it due at once.
   */
  async wait(signal: AbortSignal, delayMsMin = 0): Promise<void> {
    if (signal.aborted) return;
    const done = new AbortController();
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        if (document.hidden) return;
        this.noteChange();
        resolve();
      };
      const delayMs = Math.max(delayMsMin, pollDelayMs(performance.now() - this.#activeAt));
      const timer = setTimeout(() => document.hidden || resolve(), delayMs);
      const unsubscribe = writesMade.subscribe(wake);
      document.addEventListener("visibilitychange", wake, { signal: done.signal });
      signal.addEventListener("abort", () => resolve(), { signal: done.signal });
      done.signal.addEventListener("abort", () => {
        clearTimeout(timer);
        unsubscribe();
      });
      if (writesMade.value !== this.#writesSeen) wake();
    });
    done.abort();
    if (!signal.aborted) this.#writesSeen = writesMade.value;
  }
}
