import { limits } from "@trajectory/core";
import { ask, pause, sessionPath } from "../api/http.ts";
import { type Problem, problemOf } from "../api/problem.ts";
import type { ReadEvent, SessionInfo, State } from "../api/shapes.ts";
import { viewerLimits } from "../limits.ts";
import { Store } from "../store.ts";
import { findEvent, pageReader } from "./reading.ts";

export interface LiveState {
  session?: SessionInfo;
  state?: State;
  /** A real fork's own `session.forked`, before which everything is inherited. */
  forked?: ReadEvent;
  /** Counts the restores seen while watching. Each changes which events are marked. */
  restores: number;
  problem?: Problem;
}

function whenVisible(signal: AbortSignal): Promise<unknown> | undefined {
  if (!document.hidden) return undefined;
  return new Promise((done) => document.addEventListener("visibilitychange", done, { once: true, signal }));
}

/** Keeps a session's description and state up to date by long polling, while its tab is in view. */
export class LiveSession extends Store<LiveState> {
  readonly #controller = new AbortController();

  constructor(readonly id: string) {
    super({ restores: 0 });
    this.#watch(this.#controller.signal);
  }

  close(): void {
    this.#controller.abort();
  }

  /** For what changes without an event: a hold or a seal. */
  async describe(): Promise<SessionInfo> {
    const session = await ask<SessionInfo>(sessionPath(this.id), { signal: this.#controller.signal });
    this.#change({ session, problem: undefined });
    return session;
  }

  #change(change: Partial<LiveState>): void {
    this.set({ ...this.value, ...change });
  }

  async #watch(signal: AbortSignal): Promise<void> {
    let seen: number | undefined;
    while (!signal.aborted) {
      try {
        seen = await this.#catchUp(seen, signal);
        await pause(viewerLimits.livePauseMs);
        await whenVisible(signal);
        await pageReader(this.id)(
          { after: seen, order: "desc", limit: 1, wait: limits.waitSecondsMax },
          signal,
        );
      } catch (error) {
        const problem = problemOf(error);
        this.#change({ problem });
        if (problem.status >= 400 && problem.status < 500 && problem.status !== 429) return;
        await pause(viewerLimits.retryMs);
      }
    }
  }

  async #catchUp(seen: number | undefined, signal: AbortSignal): Promise<number> {
    const { head, relation } = await this.describe();
    if (head.seq === seen) return seen;
    const own = (event: ReadEvent): boolean => !event.inherited;
    const restores = { type: "session.restored", after: seen, before: head.seq + 1 };
    const [state, restore, forked] = await Promise.all([
      ask<State | { location: string }>(sessionPath(this.id, "/state"), { signal }),
      seen !== undefined && findEvent(this.id, restores, own, signal),
      this.value.forked ??
        (relation === "fork" ? findEvent(this.id, { type: "session.forked" }, own, signal) : undefined),
    ]);
    // A state too large for a response comes as a link, and the rows do without it.
    this.#change({
      state: "seq" in state ? state : undefined,
      forked,
      restores: this.value.restores + (restore ? 1 : 0),
    });
    return head.seq;
  }
}
