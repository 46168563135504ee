import { isKind, limits, stringifyJson, TrajectoryError } from "@trajectory/core";
import type { Caller } from "@trajectory/core/auth";
import { parseBatch, splitOverflow } from "@trajectory/core/events";
import type { Log } from "@trajectory/core/log";
import type { Redactor } from "@trajectory/core/redaction";
import { digest } from "@trajectory/importers";
import { type MappedEvent, projectOf } from "@trajectory/importers/otlp";
import pMap from "p-map";
import { replaceKnownPrompts } from "./known-prompts.ts";

export interface Delivery {
  log: Log;
  redact: Redactor;
  caller: Caller;
  project?: string;
  /** Throws once the request has run past its deadline. */
  checkTime(): void;
}

/** One event as JSON, and the mapped event that it was made from. */
interface Line {
  json: string;
  from: MappedEvent;
}

export const concurrency = 16;

/**
 * Appends each session's events. If a session refuses them for good, the others are still stored, and a reason is
 * returned for each refused span or record. A passing fault is thrown, and the retry stores whatever is missing.
 */
export async function deliver(events: readonly MappedEvent[], delivery: Delivery): Promise<string[]> {
  const refused = new Map<object, TrajectoryError>();
  const sessions = linesBySession(events, delivery.redact);
  await pMap(
    sessions,
    async ([sessionId, lines]) => {
      for (const batch of batchesOf(lines)) {
        try {
          await append(sessionId, batch, delivery);
        } catch (error) {
          if (!isKind(error, "invalid", "forbidden", "conflict", "gone", "too_large")) throw error;
          for (const { from } of batch) refused.set(from.source, error);
        }
      }
    },
    { concurrency },
  );
  const errors = [...refused.values()];
  const allForbidden = events.every(({ source }) => refused.get(source)?.kind === "forbidden");
  if (errors[0] && allForbidden) throw errors[0];
  return errors.map(({ code, message }) => `${code}: ${message}`);
}

function linesBySession(events: readonly MappedEvent[], redact: Redactor): Map<string, Line[]> {
  const sessions = new Map<string, Line[]>();
  let chars = 0;
  for (const from of events) {
    const lines = sessions.get(from.sessionId) ?? [];
    sessions.set(from.sessionId, lines);
    const whole = stringifyJson(from.event);
    chars += whole.length;
    if (chars > limits.otlpRequestEventCharsMax) {
      const message = `A request's events may add up to at most ${limits.otlpRequestEventCharsMax / 2 ** 20} MiB. Lower the exporter's batch size.`;
      throw new TrajectoryError("too_large", "request_too_large", message);
    }
    for (const json of splitOverflow(whole, redact)) lines.push({ json, from });
  }
  return sessions;
}

function* batchesOf(lines: Line[]): Generator<Line[]> {
  let batch: Line[] = [];
  let chars = 0;
  for (const line of lines) {
    const full =
      batch.length === limits.requestEventsMax || chars + line.json.length > limits.requestWireBytesMax;
    if (full && batch.length > 0) {
      yield batch;
      [batch, chars] = [[], 0];
    }
    batch.push(line);
    chars += line.json.length;
  }
  yield batch;
}

async function append(sessionId: string, batch: Line[], delivery: Delivery): Promise<void> {
  const { log, caller, redact } = delivery;
  const project = delivery.project ?? (batch[0] && projectOf(batch[0].from.source.resource));
  const parsed = parseBatch(batch.map(({ json }) => json).join("\n"), sessionId);
  delivery.checkTime();
  const events = await replaceKnownPrompts(parsed.events, sessionId, delivery);
  for (const replaced = new Set<unknown>(); events.length > 0; ) {
    delivery.checkTime();
    try {
      await log.append({ sessionId, caller, project, events });
      return;
    } catch (error) {
      const index =
        isKind(error, "conflict") && error.code === "event_id_conflict" ? Number(error.extra.index) : -1;
      const event = events[index];
      if (!event || replaced.has(event)) throw error;
      // An id that is a digest of its whole log record can conflict only with an earlier release's reading of it.
      if (/^log:[0-9a-f]{20}/.test(event.id ?? "")) {
        events.splice(index, 1);
        continue;
      }
      // The content first stored under the id counts. An exporter cannot choose another id, so the second is kept beside it.
      const dataJson = redact(
        `{"name":"conflict","eventId":"${event.id}","type":"${event.type}","data":${event.dataJson}}`,
      ).json;
      events[index] = {
        id: `otlp:conflict:${digest(dataJson)}`,
        type: "custom",
        timestamp: event.timestamp,
        dataJson,
      };
      replaced.add(events[index]);
    }
  }
}
