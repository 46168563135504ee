import { TrajectoryError } from "@trajectory/core";

/** Hono's environment: what the host tells the app about a request. */
export interface AppEnv {
  Bindings: {
    /** Resolves shortly before the host would end the request itself. Only Lambda has such a limit. */
    timeUp?: Promise<void>;
  };
}

/**
 * The result of `work`, or an `unavailable` error once the time is up. If the function timed out instead, the
 * gateway would answer 500, on which OTLP exporters drop their batch. A 503 makes every client try again.
 */
export function beforeDeadline<T>(work: Promise<T>, timeUp: Promise<void> | undefined): Promise<T> {
  if (!timeUp) return work;
  const late = timeUp.then(() => {
    throw new TrajectoryError(
      "unavailable",
      "deadline_exceeded",
      "The server ran out of time, and the request may or may not have taken effect. Sending the same ids again is safe.",
    );
  });
  return Promise.race([work, late]);
}
