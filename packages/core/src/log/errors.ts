import { TrajectoryError } from "../base/errors.ts";
import type { SeqRange } from "../events/timeline.ts";

export function sessionNotFound(sessionId: string): TrajectoryError {
  return new TrajectoryError(
    "not_found",
    "session_not_found",
    `There is no session ${sessionId} that this credential may read. Check the id with \`trajectory session list\`.`,
  );
}

export function sessionPurged(sessionId: string): TrajectoryError {
  return new TrajectoryError(
    "gone",
    "session_purged",
    `Session ${sessionId} was purged, and its id cannot be used again.`,
  );
}

export function eventNotFound(sessionId: string, eventId: string, index?: number): TrajectoryError {
  return new TrajectoryError(
    "not_found",
    "event_not_found",
    `Session ${sessionId} has no event ${eventId}. Check the id with \`trajectory session show\`.`,
    { index },
  );
}

export function corruptLog(sessionId: string, { first, last }: SeqRange, problem: string): TrajectoryError {
  return new TrajectoryError(
    "corrupt",
    "corrupt_log",
    `Session ${sessionId}, events ${first} to ${last}: ${problem}. Stored data was damaged, changed or removed; see docs/guides/deploy.md.`,
    { sessionId, first, last },
  );
}

/** The error for a job that reads many sessions and meets one that is being purged. The job can start over afterwards. */
export function purgeUnderWay(sessionId: string): TrajectoryError {
  return new TrajectoryError(
    "unavailable",
    "purge_under_way",
    `Session ${sessionId} is being purged. Try again.`,
  );
}
