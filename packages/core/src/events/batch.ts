import { messageOf, TrajectoryError } from "../errors.ts";
import { measureValue, minify, rawElements, rawMembers, skipSpace } from "../json/scan.ts";
import { isObject } from "../json/value.ts";
import { limits } from "../limits.ts";
import { formatCount, truncate } from "../text.ts";
import { expectedSeqSchema } from "./event-schema.ts";
import { type IncomingEvent, parseEvent, type SentValue, tooDeep } from "./incoming.ts";

export interface Batch {
  events: IncomingEvent[];
  expectedSeq?: number;
}

/** `{events: [{data: …` puts three levels around an event's data. */
const bodyDepthMax = limits.nestingMax + 3;

/**
 * Reads the body of an append: `{events, expectedSeq?}`, one event, an array, or NDJSON. The shape tells
 * which, so a wrong or missing content type does no harm.
 */
export function parseBatch(body: string, sessionId: string): Batch {
  const values = topLevelValues(body);
  const [only] = values;
  const { sent, expectedSeq } = only && values.length === 1 ? unwrap(only) : { sent: values };
  if (sent.length === 0) throw invalidBody("The request holds no event. Send at least one.");
  return { events: sent.map((event, index) => parseEvent(event, index, sessionId)), expectedSeq };
}

function topLevelValues(body: string): SentValue[] {
  const values: SentValue[] = [];
  for (let start = skipSpace(body, 0); start < body.length; ) {
    checkCount(values.length + 1);
    const { end, depth, spaced } = measureValue(body, start, bodyDepthMax);
    if (depth > bodyDepthMax) throw tooDeep();
    const json = body.slice(start, end);
    values.push({ value: parseValue(json, body, start), json: spaced ? minify(json) : json, depth });
    start = skipSpace(body, end);
  }
  return values;
}

function parseValue(json: string, body: string, start: number): unknown {
  try {
    return JSON.parse(json);
  } catch (error) {
    const line = body.slice(0, start).split("\n").length;
    const cause = truncate(messageOf(error), 200);
    throw new TrajectoryError(
      "invalid",
      "invalid_json",
      `The value that starts on line ${line} is not valid JSON (${cause}). Nothing was stored.`,
    );
  }
}

function unwrap(body: SentValue): { sent: SentValue[]; expectedSeq?: number } {
  const { value, json, depth } = body;
  if (Array.isArray(value)) return { sent: elementsOf(value, json, depth) };
  if (!isObject(value) || !("events" in value)) return { sent: [body] };

  const members = rawMembers(json);
  const unknown = members.find(([name]) => name !== "events" && name !== "expectedSeq");
  if (unknown)
    throw invalidBody(`Unknown field ${JSON.stringify(truncate(unknown[0], 100))} beside "events".`);
  const [events, repeat] = members.filter(([name]) => name === "events");
  if (!events || repeat || !Array.isArray(value.events)) throw invalidBody('"events" must be one array.');
  const expected = expectedSeqSchema.safeParse(value.expectedSeq);
  if (!expected.success) throw invalidBody('"expectedSeq" must be a whole number, 0 for a new session.');
  return { sent: elementsOf(value.events, events[1], depth), expectedSeq: expected.data ?? undefined };
}

function elementsOf(values: unknown[], array: string, depth: number): SentValue[] {
  checkCount(values.length);
  return rawElements(array).map((json, index) => ({ value: values[index], json, depth }));
}

function checkCount(count: number): void {
  if (count <= limits.requestEventsMax) return;
  throw new TrajectoryError(
    "too_large",
    "too_many_events",
    `A request may hold at most ${formatCount(limits.requestEventsMax)} events. Send them in several.`,
  );
}

function invalidBody(detail: string): TrajectoryError {
  return new TrajectoryError("invalid", "invalid_request", detail);
}
