import { messageOf, TrajectoryError } from "../base/errors.ts";
import { measureValue, minify, readMembers, skipSpace, walkItems } from "../base/json/scan.ts";
import { isObject } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { formatCount, truncate } from "../base/text.ts";
import { expectedSeqSchema } from "./event-schema.ts";
import { type IncomingEvent, parseEvent, type SentEvent, tooDeep } from "./incoming.ts";

export interface Batch {
  events: IncomingEvent[];
  expectedSeq?: number;
}

/** A JSON value at the top of a body, both parsed and as minified text. */
interface SentValue {
  value: unknown;
  json: string;
  depth: number;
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
  const { sent, expectedSeq } = only && values.length === 1 ? unwrap(only) : { sent: values.map(eventOf) };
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

function unwrap(body: SentValue): { sent: SentEvent[]; expectedSeq?: number } {
  const { value, json } = body;
  if (Array.isArray(value)) return eventsAt(body, 0, value);
  if (!isObject(value) || !("events" in value)) return { sent: [eventOf(body)] };

  const { events } = value;
  let sent: SentEvent[] | undefined;
  readMembers(json, 0, (name, at) => {
    if (name === "expectedSeq") return measureValue(json, at).end;
    if (name !== "events")
      throw invalidBody(`Unknown field ${JSON.stringify(truncate(name, 100))} beside "events".`);
    if (sent || !Array.isArray(events) || json[at] !== "[") throw invalidBody('"events" must be one array.');
    const read = eventsAt(body, at, events);
    sent = read.sent;
    return read.end;
  });
  const expected = expectedSeqSchema.safeParse(value.expectedSeq);
  if (!expected.success) throw invalidBody('"expectedSeq" must be a whole number, 0 for a new session.');
  return { sent: sent ?? [], expectedSeq: expected.data ?? undefined };
}

/** The elements of the array whose text is at `start`. */
function eventsAt(body: SentValue, start: number, values: unknown[]): { sent: SentEvent[]; end: number } {
  const sent: SentEvent[] = [];
  const end = walkItems(body.json, start, (at) => {
    checkCount(sent.length + 1);
    const event = eventAt(body, at, values[sent.length]);
    sent.push(event);
    return at + event.chars;
  });
  return { sent, end };
}

const eventOf = (body: SentValue): SentEvent => eventAt(body, 0, body.value);

function eventAt({ json, depth }: SentValue, start: number, value: unknown): SentEvent {
  const { members, end } =
    json[start] === "{" ? readMembers(json, start) : { members: [], ...measureValue(json, start) };
  return { value, members, chars: end - start, depth };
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
