import { ExactNumber, type Json } from "../base/json/value.ts";
import { foldCase } from "../base/text.ts";
import type { LogRecord } from "./record.ts";

/**
 * Matches records whose id or data holds `query`, in any case and however it was escaped. The names of
 * data's own fields are left out, or "content" would find every message.
 */
export function searchFor(query: string): (record: LogRecord) => boolean {
  const needle = foldCase(query);
  // Unless JSON could spell it otherwise, a record that lacks the needle as written need not be parsed.
  const spelledOneWay = !/["\\/\p{Cc}]/u.test(needle) && !/^[\d.E+-]+$/.test(needle);

  const holds = (value: Json | undefined): boolean => {
    if (value === undefined || value === null) return false;
    if (typeof value !== "object" || value instanceof ExactNumber)
      return foldCase(String(value)).includes(needle);
    if (Array.isArray(value)) return value.some(holds);
    return Object.entries(value).some(([name, item]) => holds(name) || holds(item));
  };

  return (record) => {
    if (spelledOneWay) {
      const { text } = record;
      if (!text.includes("\\u") && !foldCase(text).includes(needle)) return false;
    }
    return holds(record.header.id) || Object.values(record.event.data).some(holds);
  };
}
