import { isKind } from "@trajectory/core";
import type { RecordedEvent } from "@trajectory/core/events";
import type { Lookup } from "@trajectory/importers";
import type { DSHClient } from "@trajectory/sdk";
import pMap from "p-map";

/** Gives an importer the stored events of the sessions that it is about to write to. */
export async function lookUp({ sessionIds, takeStored }: Lookup, client: DSHClient): Promise<void> {
  async function* eventsOf(sessionId: string): AsyncGenerator<RecordedEvent> {
    try {
      yield* client.session(sessionId).events() as AsyncIterable<RecordedEvent>;
    } catch (error) {
      // The session is new, or else the append that follows is refused too, and says why.
      if (!isKind(error, "not_found", "forbidden", "gone")) throw error;
    }
  }
  await pMap(sessionIds, (sessionId) => takeStored(sessionId, eventsOf(sessionId)), { concurrency: 8 });
}
