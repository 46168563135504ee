import type { Restore } from "@trajectory/core/events";
import { eventsOf } from "./reading.ts";

/** All of a session's restores, from which any of its lines follows. */
export async function readRestores(sessionId: string, signal: AbortSignal): Promise<Restore[]> {
  const restores: Restore[] = [];
  for await (const { seq, toSeq = 0 } of eventsOf(sessionId, { type: "session.restored" }, signal)) {
    restores.push([seq, toSeq]);
  }
  return restores;
}
