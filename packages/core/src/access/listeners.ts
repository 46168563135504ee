/**
 * Which agent takes the messages that are sent to a session. An agent says so with a short lease that it renews, so
 * one that has crashed soon stops counting. Leases are not part of the log: they say nothing about what happened.
 */
import type { Caller } from "../auth/caller.ts";
import { checkAppend, type Guarded } from "../auth/permissions.ts";
import { TrajectoryError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents } from "../ports/documents.ts";
import type { RowKey } from "../ports/rows.ts";
import type { Listener } from "./listener.ts";

interface Lease extends Listener {
  /** Chosen by the process that listens. It tells a renewal from a second agent with the same key. */
  holder: string;
}

const keyOf = (sessionId: string): RowKey => ({ partition: `listener#${sessionId}`, sort: "lease" });
const listenerOf = ({ holder, ...listener }: Lease): Listener => listener;

export class Listeners {
  readonly #leases: Documents<Lease>;

  constructor(private readonly backends: Pick<Backends, "control" | "clock" | "random">) {
    const place = ({ until }: Lease) => ({ expiresAt: until });
    this.#leases = new Documents({ ...backends, store: backends.control, place });
  }

  /** Takes or renews the lease. A session has one listener at most, so that no message is answered twice. */
  async listen(
    session: Guarded,
    caller: Caller,
    claim: Pick<Lease, "holder" | "agent" | "forks">,
  ): Promise<Listener> {
    checkAppend(caller, session, ["agent.message"]);
    const now = this.backends.clock.now();
    let taken: Lease = { ...claim, actor: caller.actor, since: now, until: now + limits.listenerLeaseMs };
    await this.#leases.update(keyOf(session.sessionId), (lease) => {
      if (lease?.holder === claim.holder && lease.actor === caller.actor)
        taken = { ...taken, since: lease.since };
      else if (lease && lease.until > now) {
        const message = `Another agent of ${lease.actor} already listens to ${session.sessionId}.`;
        throw new TrajectoryError("conflict", "listener_exists", message);
      }
      return taken;
    });
    return listenerOf(taken);
  }

  /** Ends the lease now, and leaves its row to expire, since the api function may delete nothing. */
  async stop({ sessionId }: Guarded, caller: Caller, holder: string): Promise<void> {
    const until = this.backends.clock.now();
    await this.#leases.update(keyOf(sessionId), (lease) =>
      lease?.holder === holder && lease.actor === caller.actor ? { ...lease, holder: "", until } : undefined,
    );
  }

  /** The session's own listener, or for a fork its parent's, if that takes up forks and may write to this one. */
  async find({ sessionId, access }: Guarded, forkOf: string | undefined): Promise<Listener | undefined> {
    const own = await this.#current(sessionId);
    if (own || !forkOf) return own;
    const parents = await this.#current(forkOf);
    return parents?.forks && [access.owner, access.parentOwner].includes(parents.actor) ? parents : undefined;
  }

  async #current(sessionId: string): Promise<Listener | undefined> {
    const lease = await this.#leases.get(keyOf(sessionId));
    return lease && lease.until > this.backends.clock.now() ? listenerOf(lease) : undefined;
  }
}
