import { isKind, TrajectoryError } from "@trajectory/core";
import type { RecordedEvent } from "@trajectory/core/events";
import type { SessionHandle } from "@trajectory/sdk";

const seqPattern = /^\d{1,15}$/;

function eventNotFound(sessionId: string, reference: string): TrajectoryError {
  const message = `Session ${sessionId} has no event with the id or seq ${reference}.`;
  return new TrajectoryError("not_found", "event_not_found", message);
}

/** The id of the event that a user named by its id or by its `seq`. An id wins where both would fit. */
export async function resolveEvent(session: SessionHandle, reference: string): Promise<string> {
  if (!seqPattern.test(reference)) return reference;
  try {
    return (await session.getEvent(reference)).id;
  } catch (error) {
    if (!isKind(error, "not_found") || error.code !== "event_not_found") throw error;
  }
  const seq = Number(reference);
  const [event] = await session.getTrajectory({ after: Math.max(seq - 1, 0), limit: 1 });
  if (event?.seq === seq) return event.id;
  throw eventNotFound(session.id, reference);
}

/** The same among all of a session's events, for a caller that has read them. */
export function findEvent(events: RecordedEvent[], sessionId: string, reference: string): RecordedEvent {
  const bySeq = seqPattern.test(reference) ? events[Number(reference) - 1] : undefined;
  const event = events.find(({ id }) => id === reference) ?? bySeq;
  if (!event) throw eventNotFound(sessionId, reference);
  return event;
}
