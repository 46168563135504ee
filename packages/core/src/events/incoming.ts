import { TrajectoryError } from "../base/errors.ts";
import { measureValue, type RawMember } from "../base/json/scan.ts";
import { asString, isObject } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { bytesPerCharMax, formatCount } from "../base/text.ts";
import { type EventType, serverFields } from "./event.ts";
import { eventIdSchema, explainIssues, newEventSchema } from "./event-schema.ts";
import type { Ruling } from "./ruling.ts";
import { parseTimestamp } from "./timestamp.ts";

/** An event that has passed validation. Its `data` and `origin` are minified JSON, as they were sent. */
export interface IncomingEvent {
  id?: string;
  type: EventType;
  timestamp?: number;
  parentId?: string;
  originJson?: string;
  dataJson: string;
  /** On `session.restored`: its target. */
  toEvent?: string;
  /** On `session.created`: the project that it names. */
  project?: string;
  /** Only the server sets this, on a decision that it has checked. */
  verified?: true;
  /** Only the server sets this, on an event whose data is not empty. It is stored as `data.guard`. */
  ruling?: Ruling | undefined;
}

/** What a request holds in an event's place, both parsed and as minified text. */
export interface SentEvent {
  value: unknown;
  /** The text of each member, if the value is an object. */
  members: RawMember[];
  chars: number;
  /** An upper bound on how deep it nests. */
  depth: number;
}

const ignoredFields = new Set<string>(serverFields);

/** Validates the event at `index` of a batch. */
export function parseEvent(
  { value, members, chars, depth }: SentEvent,
  index: number,
  sessionId: string,
): IncomingEvent {
  const refuse = (problem: string): TrajectoryError =>
    new TrajectoryError("invalid", "invalid_event", `Event ${index + 1}: ${problem}. Nothing was stored.`, {
      index,
    });
  if (!isObject(value)) throw refuse("it must be a JSON object");

  const raw = new Map(members);
  if (raw.size < members.length) throw refuse("it has the same field twice");
  const own = members.filter(([name]) => !ignoredFields.has(name));
  checkSize(own, chars, index);

  const fields =
    own.length === members.length ? value : Object.fromEntries(own.map(([name]) => [name, value[name]]));
  // All that the schema asks of `data` is to be an object, and it would copy one member by member.
  const data = isObject(fields.data) ? fields.data : undefined;
  const parsed = newEventSchema.safeParse(data ? { ...fields, data: null } : fields);
  if (!parsed.success) throw refuse(explainIssues(parsed.error));
  if (raw.has("__proto__")) throw refuse('unknown field "__proto__"');
  const { id, type, timestamp, parentId, origin } = parsed.data;
  if ((parsed.data.sessionId ?? sessionId) !== sessionId) {
    throw refuse(`its sessionId is ${parsed.data.sessionId}, but it was sent to ${sessionId}`);
  }
  const time = timestamp === null || timestamp === undefined ? undefined : parseTimestamp(timestamp);
  if (time && "problem" in time) throw refuse(`timestamp ${time.problem}`);
  const toEvent = type === "session.restored" ? eventIdSchema.safeParse(data?.toEvent).data : undefined;
  if (type === "session.restored" && !toEvent)
    throw refuse("data.toEvent must be the id of the event to restore to");

  const dataJson = (data && raw.get("data")) || "{}";
  const originJson = (origin && raw.get("origin")) || undefined;
  if (depth > limits.nestingMax && [dataJson, originJson ?? "{}"].some(nestsTooDeep)) throw tooDeep(index);
  const project = type === "session.created" ? asString(data?.project) : undefined;
  return {
    id: id ?? undefined,
    type,
    timestamp: time?.ms,
    parentId: parentId ?? undefined,
    originJson,
    dataJson,
    toEvent,
    project,
  };
}

const nestsTooDeep = (json: string): boolean => measureValue(json, 0).depth > limits.nestingMax;

export function tooDeep(index?: number): TrajectoryError {
  return new TrajectoryError(
    "invalid",
    "nesting_too_deep",
    `An event's data may nest at most ${limits.nestingMax} levels deep. Flatten it, or send it as a string.`,
    { index },
  );
}

/** The server's own fields do not count, so that an event which was accepted once is accepted again. */
function checkSize(own: RawMember[], chars: number, index: number): void {
  if (chars * bytesPerCharMax <= limits.eventBytesMax) return;
  const punctuation = '"":,'.length;
  const bytes = own.reduce(
    (sum, [name, text]) => sum + name.length + punctuation + Buffer.byteLength(text),
    1,
  );
  if (bytes > limits.eventBytesMax) throw eventTooLarge(index, `is ${formatCount(bytes)} bytes`);
}

export function eventTooLarge(index: number, size: string): TrajectoryError {
  return new TrajectoryError(
    "too_large",
    "event_too_large",
    `Event ${index + 1} ${size}, and the limit is ${formatCount(limits.eventBytesMax)} bytes. Split its content over several events. Nothing was stored.`,
    { index },
  );
}
