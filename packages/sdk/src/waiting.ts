import { TrajectoryError } from "@trajectory/core";
import { sdkLimits } from "./limits.ts";
import { type EventFilter, followEvents } from "./reading.ts";
import type { SessionEvent } from "./shapes.ts";
import type { Transport } from "./transport.ts";

export interface WaitOptions {
  /** Seconds to wait before an error with the code `timeout` is thrown. */
  wait?: number;
  signal?: AbortSignal;
}

/** Past this, a timer fires at once. */
const timerMsMax = 2 ** 31 - 1;

/** Seconds, even infinitely many, as a timer takes them. */
export function timerMs(seconds: number): number {
  return Math.min(Math.max(Math.ceil(seconds * 1000), 0), timerMsMax);
}

export interface WantedEvent extends Omit<EventFilter, "signal"> {
  /** Completes "No … in session". */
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
  const waitMs = Math.max(timerMs(wait), sdkLimits.waitMsMin);
  const deadline = waitMs < timerMsMax ? AbortSignal.timeout(waitMs) : undefined;
  const stop = AbortSignal.any([deadline, signal].filter((given) => given !== undefined));
  for await (const event of followEvents(transport, sessionId, { ...filter, view: "active", signal: stop })) {
    if (matches(event)) return event;
  }
  signal?.throwIfAborted();
  // Reading `deadline` here also keeps it from being collected before it fires.
  const message = `No ${description} in session ${sessionId} within ${wait} s.`;
  throw new TrajectoryError("not_found", "timeout", message, {}, { cause: deadline?.reason });
}
