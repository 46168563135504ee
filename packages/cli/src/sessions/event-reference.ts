import { isKind, TrajectoryError } from "@trajectory/core";
import type { SessionHandle } from "@trajectory/sdk";

/** The id of the event that a user named by its id or by its `seq`. An id wins where both would fit. */
export async function resolveEvent(session: SessionHandle, reference: string): Promise<string> {
  if (!/^\d{1,15}$/.test(reference)) return reference;
  try {
    return (await session.getEvent(reference)).id;
  } catch (error) {
    if (!isKind(error, "not_found") || error.code !== "event_not_found") throw error;
  }
  const seq = Number(reference);
  const [event] = await session.getTrajectory({ after: Math.max(seq - 1, 0), limit: 1 });
  if (event?.seq === seq) return event.id;
  const message = `Session ${session.id} has no event with the id or seq ${reference}.`;
  throw new TrajectoryError("not_found", "event_not_found", message);
}
