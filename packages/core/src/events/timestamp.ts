import { truncate } from "../base/text.ts";

const earliestMs = Date.UTC(2000, 0, 1);
const endMs = Date.UTC(2101, 0, 1);

const isoPattern = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?:(:\d\d)(?:[.,](\d+))?)? ?(Z|[+-]\d\d(?::?\d\d)?)?$/i;

const otherUnits = [
  { name: "seconds", perMs: 1e-3, fix: "multiply it by 1,000" },
  { name: "microseconds", perMs: 1e3, fix: "divide it by 1,000" },
  { name: "nanoseconds", perMs: 1e6, fix: "divide it by 1,000,000" },
];

export type ParsedTimestamp = { ms: number } | { problem: string };

const inRange = (ms: number): boolean => ms >= earliestMs && ms < endMs;

/** An event's timestamp in whole Unix milliseconds, or what is wrong with it. */
export function parseTimestamp(value: number | string): ParsedTimestamp {
  const parsed = typeof value === "number" ? { ms: Math.floor(value) } : parseIso(value);
  if ("problem" in parsed || inRange(parsed.ms)) return parsed;
  const unit = typeof value === "number" ? otherUnits.find(({ perMs }) => inRange(value / perMs)) : undefined;
  const advice = unit
    ? `it looks like ${unit.name}, so ${unit.fix} to get Unix milliseconds`
    : "send Unix milliseconds or ISO 8601 within those years";
  return { problem: `${value} is outside the years 2000 to 2100; ${advice}` };
}

function parseIso(text: string): ParsedTimestamp {
  const shown = JSON.stringify(truncate(text, 40));
  const [, date, minute, second = ":00", fraction = "", zone] = isoPattern.exec(text.trim()) ?? [];
  if (!date) {
    return {
      problem: `${shown} is neither a number of Unix milliseconds nor ISO 8601 such as 2026-03-01T12:00:00Z`,
    };
  }
  if (!zone) return { problem: `${shown} has no time zone; add Z for UTC, or an offset such as +01:00` };
  const offset = /z/i.test(zone) ? "Z" : `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}`;
  const ms = Date.parse(`${date}T${minute}${second}.${fraction.padEnd(3, "0").slice(0, 3)}${offset}`);
  // Date.parse takes 30 February for a day in March.
  const real = !Number.isNaN(ms) && new Date(`${date}T00:00Z`).toISOString().startsWith(date);
  return real ? { ms } : { problem: `${shown} is not a real date and time` };
}
