/** The conditions on what an event says, and the excerpt that shows why it met them. */
import { asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { preview, visible } from "../base/text.ts";
import { partId } from "../events/overflow.ts";
import type { LogRecord } from "../events/record.ts";
import { type Finder, type Found, findInRecord, textFinder } from "../events/search.ts";
import type { Log } from "../log/log.ts";
import { regexFinder } from "../patterns/regex.ts";
import type { Commit } from "../ports/commits.ts";
import { decodeEscapes } from "../redaction/unescape.ts";
import type { Classify } from "../session/action.ts";
import { contentText, detached, resultValue, valueText } from "../session/content.ts";
import { customKindOf } from "../session/vocabulary/words.ts";
import type { SearchQuery } from "./query.ts";
import { type Sieve, sieveFor } from "./sieve.ts";

const leadChars = 50;
/** Enough of two neighbouring overflow events to hold the longest query with every character escaped. */
const seamChars = 12 * limits.queryCharsMax;

/** One line from a little before the match. It neither starts nor ends inside a character. */
export function excerptOf({ text, at }: Found): string {
  const start = Math.max(0, at - leadChars);
  const rest = text.slice(start, start + 8 * limits.summaryCharsMax + 1);
  const shown = start > 0 ? `…${rest.replace(/^[\p{Cs}\p{M}]+/u, "")}` : rest;
  return detached(visible(preview(shown, limits.summaryCharsMax)));
}

/** What to show of an event when no text was asked for. */
export function gistOf({ event }: LogRecord, classify: Classify): Found {
  if (event.erased) return { text: "[Erased]", at: 0 };
  const { type, data } = event;
  const tool = asString(data.tool);
  const acts = tool !== undefined && (type !== "custom" || customKindOf(event) === "nested_call");
  const said = data.content ?? resultValue(data);
  if (acts && type !== "tool.result") return { text: classify(tool, data.params).subject, at: 0 };
  return { text: said === undefined ? valueText(data) : contentText(said), at: 0 };
}

interface Part {
  eventId: string;
  part: number;
  /** A stretch of the JSON of the event's data. */
  json: string;
}

function partIn(record: LogRecord | undefined): Part | undefined {
  if (record?.header.type !== "custom") return undefined;
  const { name, eventId, part, text } = record.event.data;
  const isPart = name === "overflow" && typeof eventId === "string" && typeof part === "number";
  return isPart && typeof text === "string" ? { eventId, part, json: text } : undefined;
}

export interface TextMatch extends Found {
  /** The event whose content the matching record carries, if that is an overflow event. */
  whole?: LogRecord;
}

export class TextFilter {
  readonly sieve: Sieve;
  readonly #finders: Finder[];

  constructor(
    private readonly log: Log,
    { q, regex }: SearchQuery,
  ) {
    this.sieve = q ? sieveFor(q) : () => true;
    this.#finders = [
      ...(q ? [textFinder(q)] : []),
      ...(regex ? [regexFinder(`(?m)${regex}`, { ignoreCase: true })] : []),
    ];
  }

  get isSet(): boolean {
    return this.#finders.length > 0;
  }

  /** Where the first condition is met, if all of them are. */
  async match(head: Commit, record: LogRecord): Promise<TextMatch | undefined> {
    const part = partIn(record);
    let first: Found | undefined;
    for (const find of this.#finders) {
      const found = (part && (await this.#findInPart(head, part, find))) ?? findInRecord(record, find);
      if (!found) return undefined;
      first ??= found;
    }
    return first && part ? { ...first, whole: await this.#get(head, part.eventId) } : first;
  }

  /** Text that was cut in two is found in the part where it ends. */
  async #findInPart(head: Commit, { eventId, part, json }: Part, find: Finder): Promise<Found | undefined> {
    const findInJson = (stretch: string): Found | undefined => {
      const { text } = decodeEscapes(stretch);
      const at = find(text);
      return at < 0 ? undefined : { text, at };
    };
    const found = findInJson(json);
    if (found || part <= 1) return found;
    const before = partIn(await this.#get(head, partId(eventId, part - 1)))?.json.slice(-seamChars);
    return before && !findInJson(before) ? findInJson(before + json.slice(0, seamChars)) : undefined;
  }

  async #get(head: Commit, eventId: string): Promise<LogRecord | undefined> {
    return (await this.log.indexes.find(head, [eventId])).get(eventId);
  }
}
