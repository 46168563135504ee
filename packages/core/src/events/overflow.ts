/** Content past the event limit: a truncated copy of the event, then `custom` events that carry the whole. */
import { createHash } from "node:crypto";
import { parseJson } from "../base/json/exact.ts";
import { decodeString, minify, rawMembers, skipString } from "../base/json/scan.ts";
import { asObject, isObject, type JsonObject } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { truncate } from "../base/text.ts";
import { eventIdPattern, type ReadEvent } from "./event.ts";

type Member = [name: string, json: string];

/** A UTF-16 unit of JSON text takes at most three bytes, escaped again or not. */
const partCharsMax = 1_000_000;
/** The lengths to which strings are truncated, tried in order until the copy is small enough. */
const truncationSteps = [65_536, 4096, 256];
const truncatedBytesMax = 1_000_000;

const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");
const fits = (json: string, bytesMax: number): boolean =>
  json.length * 3 <= bytesMax || Buffer.byteLength(json) <= bytesMax;
const objectJson = (members: Member[]): string =>
  `{${members.map(([name, json]) => `${JSON.stringify(name)}:${json}`).join(",")}}`;

/**
 * The lines to send for one event, given as valid JSON with an `id`: itself, if it fits.
 * `redact` runs first, because a secret split in two would pass the server's own redaction.
 */
export function splitOverflow(line: string, redact: (json: string) => { json: string }): string[] {
  if (fits(line, limits.eventBytesMax)) return [line];
  const fields = new Map(rawMembers(minify(line)));
  const id: unknown = JSON.parse(fields.get("id") ?? "null");
  const sent = fields.get("data");
  // The server refuses such an event, and says why.
  if (typeof id !== "string" || !sent?.startsWith("{")) return [line];

  const data = redact(sent).json;
  const whole = objectJson([...fields.set("data", data)]);
  if (fits(whole, limits.eventBytesMax)) return [whole];

  const texts = partTexts(data);
  const parts = texts.length;
  // The server needs to know whether other masking rules could give the same content another hash.
  const masked = data.includes("[REDACTED:") || undefined;
  const mark: Member = ["overflow", JSON.stringify({ parts, sha256: sha256(data), masked })];
  const kept = truncateToFit(data).filter(([name]) => name !== "overflow");
  const timestamp = [...fields].filter(([name]) => name === "timestamp");
  return [
    objectJson([...fields.set("data", objectJson([...kept, mark]))]),
    ...texts.map((text, index) =>
      objectJson([
        ["id", JSON.stringify(partId(id, index + 1))],
        ["type", '"custom"'],
        ...timestamp,
        ["data", JSON.stringify({ name: "overflow", eventId: id, part: index + 1, parts, text })],
      ]),
    ),
  ];
}

export function partId(eventId: string, part: number): string {
  const plain = `${eventId}:part${part}`;
  return eventIdPattern.test(plain) ? plain : `${sha256(eventId)}:part${part}`;
}

function partTexts(json: string): string[] {
  const texts: string[] = [];
  for (let start = 0; start < json.length; ) {
    const text = json.slice(start, start + partCharsMax);
    const endsInsidePair = text.length > 1 && /[\ud800-\udbff]/.test(text.slice(-1));
    texts.push(endsInsidePair ? text.slice(0, -1) : text);
    start += text.length - Number(endsInsidePair);
  }
  return texts;
}

function truncateToFit(data: string): Member[] {
  let truncated = data;
  for (const charsMax of truncationSteps) {
    truncated = truncateStrings(truncated, charsMax);
    if (fits(truncated, truncatedBytesMax)) return rawMembers(truncated);
  }
  // The bulk is in many small values, so whole members are left out.
  let room = truncatedBytesMax;
  return rawMembers(truncated).filter((member) => {
    const bytes = Buffer.byteLength(objectJson([member]));
    if (bytes > room) return false;
    room -= bytes;
    return true;
  });
}

function truncateStrings(json: string, charsMax: number): string {
  const parts: string[] = [];
  let kept = 0;
  for (let start = json.indexOf('"'); start >= 0; ) {
    const end = skipString(json, start);
    if (end - start > charsMax && json[end] !== ":") {
      parts.push(json.slice(kept, start), JSON.stringify(truncate(decodeString(json, start, end), charsMax)));
      kept = end;
    }
    start = json.indexOf('"', end);
  }
  return parts.join("") + json.slice(kept);
}

type Joinable = Pick<ReadEvent, "id" | "type" | "data" | "redacted">;

/**
 * Gives each truncated event its whole `data` back, and leaves out the events that carried it.
 * An event whose parts are missing or do not match its hash stays truncated, and its parts stay too.
 */
export function joinOverflow<Event extends Joinable>(events: readonly Event[]): Event[] {
  const carriers = new Map<unknown, Event[]>();
  for (const event of events) {
    if (event.type !== "custom" || event.data.name !== "overflow") continue;
    const parts = carriers.get(event.data.eventId) ?? [];
    parts.push(event);
    carriers.set(event.data.eventId, parts);
  }
  const used = new Set<Event>();
  const joined = events.map((event) => {
    const parts = carriers.get(event.id);
    const data = parts && wholeData(asObject(event.data.overflow), parts);
    if (!data) return event;
    for (const part of parts) used.add(part);
    return { ...event, data };
  });
  return joined.filter((event) => !used.has(event));
}

function wholeData(mark: JsonObject, parts: Joinable[]): JsonObject | undefined {
  if (parts.length !== mark.parts) return undefined;
  const json = parts
    .toSorted((left, right) => Number(left.data.part) - Number(right.data.part))
    .map(({ data }) => data.text)
    .join("");
  // A team's own patterns mask more on the server, after the hash was taken.
  if (sha256(json) !== mark.sha256 && !parts.some((part) => part.redacted)) return undefined;
  try {
    const data = parseJson(json);
    return isObject(data) ? data : undefined;
  } catch {
    return undefined;
  }
}
