import { ExactNumber, type Json } from "../base/json/value.ts";
import { foldCase } from "../base/text.ts";
import type { LogRecord } from "./record.ts";

/** V8's `indexOf` is linear for a needle of up to 250 characters. Past that it can compare text times needle. */
const nativeNeedleCharsMax = 250;

/** Gives the place in a text at which something is first found, or -1. */
export type Finder = (text: string) => number;

/** Finds `needle` in time linear in the text. A long needle uses Knuth-Morris-Pratt. */
function finderOf(needle: string): Finder {
  if (needle.length <= nativeNeedleCharsMax) return (text) => text.indexOf(needle);
  // For each length of a partial match, the length of the longest shorter one that ends in the same place.
  const fallback = [0, 0];
  const advance = (matched: number, code: number): number => {
    let length = matched;
    while (length > 0 && needle.charCodeAt(length) !== code) length = fallback[length] ?? 0;
    return needle.charCodeAt(length) === code ? length + 1 : 0;
  };
  for (let at = 1; at < needle.length; at++) fallback.push(advance(fallback[at] ?? 0, needle.charCodeAt(at)));
  return (text) => {
    for (let at = 0, matched = 0; at < text.length; at++) {
      matched = advance(matched, text.charCodeAt(at));
      if (matched === needle.length) return at + 1 - matched;
    }
    return -1;
  };
}

const placeStepChars = 16;

/** Finds `query` in any case. Where a change of case changes the text's length, the place may be a little early. */
export function textFinder(query: string): Finder {
  const find = finderOf(foldCase(query));
  return (text) => {
    const folded = foldCase(text);
    const found = find(folded);
    if (found <= 0 || folded.length === text.length) return found;
    let at = 0;
    for (let passed = 0; at < text.length; at += placeStepChars) {
      passed += foldCase(text.slice(at, at + placeStepChars)).length;
      if (passed > found) break;
    }
    return at;
  };
}

/** One of an event's texts, and the place in it at which something was found. */
export interface Found {
  text: string;
  at: number;
}

export function findInValues(values: Iterable<Json | undefined>, find: Finder): Found | undefined {
  for (const value of values) {
    if (value === undefined || value === null) continue;
    if (typeof value === "object" && !(value instanceof ExactNumber)) {
      const found = findInValues(Array.isArray(value) ? value : Object.entries(value).flat(), find);
      if (found) return found;
      continue;
    }
    const text = String(value);
    const at = find(text);
    if (at >= 0) return { text, at };
  }
  return undefined;
}

/**
 * Looks in a record's data and id, however they were escaped. The names of data's own fields are left out, or
 * "content" would find every message.
 */
export function findInRecord(record: LogRecord, find: Finder): Found | undefined {
  return findInValues([...Object.values(record.event.data), record.header.id], find);
}

/** Whether folded text could be part of a number, which JSON can write in many ways. */
export const isNumeric = (needle: string): boolean => /^[\d.E+-]+$/.test(needle);

/** Matches records whose id or data holds `query`, in any case. */
export function searchFor(query: string): (record: LogRecord) => boolean {
  const needle = foldCase(query);
  const findFolded = finderOf(needle);
  const find = textFinder(query);
  // Unless JSON could spell it otherwise, a record that lacks the needle as written need not be parsed.
  const spelledOneWay = !/["\\/\p{Cc}]/u.test(needle) && !isNumeric(needle);

  return (record) => {
    if (spelledOneWay) {
      const { text } = record;
      if (!text.includes("\\u") && findFolded(foldCase(text)) < 0) return false;
    }
    return findInRecord(record, find) !== undefined;
  };
}
