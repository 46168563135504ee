import { ExactNumber, type Json } from "../base/json/value.ts";
import { foldCase } from "../base/text.ts";
import type { LogRecord } from "./record.ts";

/** V8's `includes` is linear for a needle of up to 250 characters. Past that it can compare text times needle. */
const nativeNeedleCharsMax = 250;

/** Tests whether a text holds `needle`, in time linear in the text. A long needle uses Knuth-Morris-Pratt. */
function finderOf(needle: string): (text: string) => boolean {
  if (needle.length <= nativeNeedleCharsMax) return (text) => text.includes(needle);
  // For each length of a partial match, the length of the longest shorter one that ends in the same place.
  const fallback = [0, 0];
  const advance = (matched: number, code: number): number => {
    let length = matched;
    while (length > 0 && needle.charCodeAt(length) !== code) length = fallback[length] ?? 0;
    return needle.charCodeAt(length) === code ? length + 1 : 0;
  };
  for (let at = 1; at < needle.length; at++) fallback.push(advance(fallback[at] ?? 0, needle.charCodeAt(at)));
  return (text) => {
    let matched = 0;
    for (let at = 0; at < text.length && matched < needle.length; at++)
      matched = advance(matched, text.charCodeAt(at));
    return matched === needle.length;
  };
}

/**
 * Matches records whose id or data holds `query`, in any case and however it was escaped. The names of
 * data's own fields are left out, or "content" would find every message.
 */
export function searchFor(query: string): (record: LogRecord) => boolean {
  const needle = foldCase(query);
  const isIn = finderOf(needle);
  // Unless JSON could spell it otherwise, a record that lacks the needle as written need not be parsed.
  const spelledOneWay = !/["\\/\p{Cc}]/u.test(needle) && !/^[\d.E+-]+$/.test(needle);

  const holds = (value: Json | undefined): boolean => {
    if (value === undefined || value === null) return false;
    if (typeof value !== "object" || value instanceof ExactNumber) return isIn(foldCase(String(value)));
    if (Array.isArray(value)) return value.some(holds);
    return Object.entries(value).some(([name, item]) => holds(name) || holds(item));
  };

  return (record) => {
    if (spelledOneWay) {
      const { text } = record;
      if (!text.includes("\\u") && !isIn(foldCase(text))) return false;
    }
    return holds(record.header.id) || Object.values(record.event.data).some(holds);
  };
}
