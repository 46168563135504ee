/** Instrumentations that follow the GenAI conventions may send a model call's messages as log records, beside its span. */
import { asObject } from "@trajectory/core";
import { digest } from "../ids.ts";
import type { LogEvent } from "./agent-logs.ts";
import { decoded, nameOf } from "./attributes.ts";
import type { LogEntry } from "./request.ts";
import { contentOf } from "./span-content.ts";
import { inputSteps, isSpeech, outputSteps } from "./steps.ts";

const nameOfEvent = ({ eventName, attributes }: LogEntry): string =>
  nameOf(attributes, "event.name") ?? eventName ?? "";

/**
 * The new messages of each model call, listed under the last of that call's records. Its usage and its tools are
 * left to the spans.
 */
export function speechInLogs(entries: readonly LogEntry[]): Map<LogEntry, LogEvent[]> {
  const calls = new Map<unknown, LogEntry[]>();
  for (const entry of entries) {
    // Gemini CLI logs its prompts a second time in this form.
    if (
      !nameOfEvent(entry).startsWith("gen_ai.") ||
      entry.resource.attributes["service.name"] === "gemini-cli"
    )
      continue;
    const key = entry.spanId ? `${entry.traceId} ${entry.spanId}` : entry;
    const records = calls.get(key) ?? [];
    calls.set(key, records);
    records.push(entry);
  }
  return new Map([...calls.values()].map((records) => [records.at(-1) as LogEntry, speechOf(records)]));
}

function speechOf(records: LogEntry[]): LogEvent[] {
  const { traceId = null, spanId = null, instant } = records.at(-1) as LogEntry;
  const events = records.map((record) => ({
    name: nameOfEvent(record),
    attributes: { ...record.attributes, ...asObject(decoded(record.body)) },
  }));
  const { input, output } = contentOf({ attributes: {}, events });
  // Until the answer has come, the records so far may be only the start of the history.
  const isWhole = events.some(({ name }) => !name.endsWith(".message"));
  return [...inputSteps(input), ...outputSteps(output)]
    .filter(isSpeech)
    .flatMap(({ kind, data, position }) => {
      if (kind === "system" || !isWhole) return [];
      const id =
        kind === "user.message"
          ? `log:input:${digest([traceId ?? instant, position, data])}`
          : `log:answer:${digest([spanId, instant, kind, position, data])}`;
      return [{ id, type: kind, data }];
    });
}
