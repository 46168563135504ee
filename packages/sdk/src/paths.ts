import { TrajectoryError, truncate } from "@trajectory/core";
import { eventIdPattern, sessionIdPattern, trailId } from "@trajectory/core/events";

// The client checks ids itself, because no escaping keeps an id such as `..` from changing the route.

/** `/v1/sessions/ID`, followed by `rest`. */
export function sessionPath(sessionId: string, rest = ""): string {
  if (sessionId !== trailId) checkId("session", sessionId, sessionIdPattern, "'.', '_' and '-'");
  return `/v1/sessions/${sessionId}${rest}`;
}

/** The id of an event or a key, as a segment of a path. */
export function idSegment(what: "event" | "key", id: string): string {
  checkId(what, id, eventIdPattern, "'.', '_', ':' and '-'");
  return id;
}

function checkId(what: string, id: string, pattern: RegExp, marks: string): void {
  if (typeof id === "string" && pattern.test(id)) return;
  throw new TrajectoryError(
    "invalid",
    "invalid_request",
    `${JSON.stringify(truncate(String(id), 140))} is not a valid ${what} id. An id starts with a letter or digit and has up to 128 letters, digits, ${marks}.`,
  );
}
