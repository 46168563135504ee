import { isErasureOrder } from "@trajectory/core/session";
import { ask, sessionPath } from "../api/http.ts";
import { PollTimer } from "../api/polling.ts";
import { type Problem, problemOf } from "../api/problem.ts";
import type { ReadEvent, SessionInfo, State } from "../api/shapes.ts";
import { Store } from "../store.ts";
import { findEvent } from "./reading.ts";

export interface LiveState {
  session?: SessionInfo;
  state?: State;
  /** A real fork's own `session.forked`, before which everything is inherited. */
  forked?: ReadEvent;
  /** The state has been asked for at least once. */
  caughtUp?: boolean;
  /** Counts the restores and erasures seen while watching. Each changes events that were already read. */
  restores: number;
  /** Counts the erasures among those. */
  erasures: number;
  problem?: Problem;
}

/** The least time between polls while they fail. */
const retryMs = 3000;

/** The agent that made a request looks for the answer in its own session, so a fork's copy does not wait. */
function withOwnRequests(state: State): State {
  return { ...state, pendingApprovals: state.pendingApprovals.filter(({ inherited }) => !inherited) };
}

/** Keeps a session's description and state up to date by polling, while its tab is in view. */
export class LiveSession extends Store<LiveState> {
  readonly #controller = new AbortController();

  constructor(readonly id: string) {
    super({ restores: 0, erasures: 0 });
    this.#watch(this.#controller.signal);
  }

  close(): void {
    this.#controller.abort();
  }

  /** Reads the session's description again. A hold or a seal changes it without an event. */
  async describe(): Promise<SessionInfo> {
    const session = await ask<SessionInfo>(sessionPath(this.id), { signal: this.#controller.signal });
    // Most polls find nothing new, and the rows need not be drawn again for those.
    if (this.value.problem || JSON.stringify(session) !== JSON.stringify(this.value.session))
      this.#change({ session, problem: undefined });
    return session;
  }

  #change(change: Partial<LiveState>): void {
    this.set({ ...this.value, ...change });
  }

  async #watch(signal: AbortSignal): Promise<void> {
    const timer = new PollTimer();
    let seen: number | undefined;
    while (!signal.aborted) {
      try {
        const seq = await this.#catchUp(seen, signal);
        if (seq !== seen) timer.noteChange();
        seen = seq;
        await timer.wait(signal);
      } catch (error) {
        const problem = problemOf(error);
        this.#change({ problem });
        if (problem.status >= 400 && problem.status < 500 && problem.status !== 429) return;
        await timer.wait(signal, retryMs);
      }
    }
  }

  async #catchUp(seen: number | undefined, signal: AbortSignal): Promise<number> {
    const { head, relation } = await this.describe();
    if (head.seq === seen) return seen;
    const own = (event: ReadEvent): boolean => !event.inherited;
    const restores = { type: "session.restored", after: seen, before: head.seq + 1 };
    const [state, restore, erasure, forked] = await Promise.all([
      ask<State | { location: string }>(sessionPath(this.id, "/state"), { signal }),
      seen !== undefined && findEvent(this.id, restores, own, signal),
      seen !== undefined &&
        findEvent(this.id, { ...restores, type: "custom", q: "erasure" }, isErasureOrder, signal),
      this.value.forked ??
        (relation === "fork" ? findEvent(this.id, { type: "session.forked" }, own, signal) : undefined),
    ]);
    // A state too large for a response comes as a link, and the rows do without it.
    this.#change({
      state: "seq" in state ? withOwnRequests(state) : undefined,
      forked,
      caughtUp: true,
      restores: this.value.restores + (restore || erasure ? 1 : 0),
      erasures: this.value.erasures + (erasure ? 1 : 0),
    });
    return head.seq;
  }
}
