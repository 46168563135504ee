import { secondMs, TrajectoryError } from "@trajectory/core";
import { type EventFilter, followEvents } from "./reading.ts";
import type { SessionEvent } from "./shapes.ts";
import type { Transport } from "./transport.ts";

export interface WaitOptions {
  /** Seconds to wait before an error with the code `timeout` is thrown. */
  wait?: number;
  signal?: AbortSignal;
}

/** Node fires a timer with a longer delay at once. */
const timerMsMax = 2 ** 31 - 1;
/** How long after its deadline a wait still listens for the answer to its last poll. */
const graceSeconds = 2;

/** Any number of seconds, even `Infinity`, as a delay that a timer takes. */
export function timerMs(seconds: number): number {
  return Math.min(Math.max(Math.ceil(seconds * secondMs), 0), timerMsMax);
}

export interface WantedEvent extends Omit<EventFilter, "signal"> {
  /** What is waited for. It fills the gap in the timeout's message, "No … in session". */
  description: string;
  matches?: (event: SessionEvent) => boolean;
}

/** The first event of the active line that matches, whether it is there already or comes later. */
export async function waitForEvent(
  transport: Transport,
  sessionId: string,
  { description, matches = () => true, ...filter }: WantedEvent,
  { wait = Number.POSITIVE_INFINITY, signal }: WaitOptions,
): Promise<SessionEvent> {
  const lastPollAt = performance.now() + wait * secondMs;
  const abortMs = timerMs(Math.max(wait, 0) + graceSeconds);
  const deadline = abortMs < timerMsMax ? AbortSignal.timeout(abortMs) : undefined;
  const either = AbortSignal.any([deadline, signal].filter((given) => given !== undefined));
  const options = { ...filter, view: "active", signal: either } as const;
  for await (const event of followEvents(transport, sessionId, options, lastPollAt)) {
    if (matches(event)) return event;
  }
  signal?.throwIfAborted();
  // Reading `deadline` here also keeps it from being garbage-collected before it fires.
  const message = `No ${description} in session ${sessionId} within ${wait} s.`;
  throw new TrajectoryError("not_found", "timeout", message, {}, { cause: deadline?.reason });
}
