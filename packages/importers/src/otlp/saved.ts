import type { JsonObject } from "@trajectory/core";
import type { SessionEvent } from "../imported.ts";
import { logEvents } from "./log-events.ts";
import { type Read, readLogs, readSpans } from "./request.ts";
import { readTraces, spanEvents } from "./span-events.ts";
import { Trace } from "./trace.ts";

export function isSavedOtlp(value: JsonObject): boolean {
  return Array.isArray(value.resourceSpans ?? value.resourceLogs ?? value.batches);
}

/**
 * Maps a file's requests one at a time, just as the server would had they been sent to it. No event depends
 * on a later request, so importing the file again after it grew adds only what is new.
 */
export class SavedOtlp {
  readonly #traces = new Map<string, Trace>();

  /** Throws an `invalid` error if the request as a whole is malformed. */
  read(request: JsonObject): Read<SessionEvent> {
    const spans = readSpans(request);
    const logs = readLogs(request);
    const traces = [...readTraces(spans.items)].map(([id, readings]) => {
      const trace = this.#traces.get(id) ?? new Trace(id);
      this.#traces.set(id, trace);
      trace.admit(readings.map(({ outline }) => outline));
      return [trace, readings] as const;
    });
    const logged = logEvents(logs.items);
    return {
      items: [...spanEvents(traces), ...logged.items].map(({ sessionId, event }) => ({ sessionId, event })),
      rejections: [...spans.rejections, ...logs.rejections, ...logged.rejections],
    };
  }
}
