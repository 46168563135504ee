import { TrajectoryError } from "../base/errors.ts";
import { dayMs } from "../base/limits.ts";
import { truncate } from "../base/text.ts";
import { durationOf } from "../base/units.ts";
import { parseTimestamp } from "./timestamp.ts";

const months = "january february march april may june july august september october november december".split(
  " ",
);

type Day = [year: string, month?: string, day?: string];

const timeOfDay =
  /(?:t|,? |,? at )(\d{1,2}):(\d\d)(:\d\d(?:[.,]\d+)?)? ?(am|pm)? ?(?:utc|gmt)?(z|[+-]\d\d(?::?\d\d)?)?$/;

/** The UTC day that a time falls on, as `2026-03-01`. */
export const dayOf = (ms: number): string => new Date(ms).toISOString().slice(0, 10);

const two = (digits: string | number): string => String(digits).padStart(2, "0");

function monthNumber(name: string): string {
  return String(months.findIndex((month) => month.startsWith(name)) + 1);
}

/** A string is the reason why it cannot be read. */
function readDay(text: string): Day | string {
  const compact = /^(\d{4})(\d\d)(\d\d)$/.exec(text);
  const yearFirst = compact ?? /^(\d{4})(?:[-/.年](\d{1,2})月?(?:[-/.]?(?<!\d)(\d{1,2})日?)?)?$/.exec(text);
  if (yearFirst) return [yearFirst[1] ?? "", yearFirst[2], yearFirst[3]];

  const words = text
    .replace(/(?<=\d)(st|nd|rd|th)\b/, "")
    .replace(/[,.-]/g, " ")
    .replace(/ +/g, " ");
  const named = /^(?:(\d{1,2}) )?([a-z]{3,9}) (?:(\d{1,2}) )?(\d{4})$/.exec(words);
  if (named) return [named[4] ?? "", monthNumber(named[2] ?? ""), named[1] ?? named[3]];

  const [, a = "", b = "", year] = /^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})$/.exec(text) ?? [];
  if (!year)
    return "is not a date that can be read. Write it as 2026-03-01, 2026-03-01 14:30+01:00, 2026-03, 2026-Q1, yesterday or 90d";
  if (Number(a) > 12 || Number(a) === Number(b)) return [year, b, a];
  if (Number(b) > 12) return [year, a, b];
  return `could have the day or the month first. Write it as ${year}-${two(b)}-${two(a)} or ${year}-${two(a)}-${two(b)}`;
}

/** What a date names: when it starts, and when it ends unless it is a moment. The end of `90d` is open. */
type Span = { from: number; to?: number | null } | { problem: string };

function readSpan(typed: string | number, now: number): Span {
  const text = String(typed).trim().toLowerCase().replace(/\s+/g, " ");
  if (typeof typed === "number" || /^\d{9,}$/.test(text)) return startingAt(Number(typed));
  if (text === "now") return { from: now };
  if (text === "today" || text === "yesterday") {
    const from = now - (now % dayMs) - (text === "today" ? 0 : dayMs);
    return { from, to: from + dayMs };
  }
  const ageMs = durationOf(
    typed
      .trim()
      .replace(/ ago$/i, "")
      .replace(/(day|hour)s?$/i, (unit) => unit.charAt(0)),
  );
  if (ageMs !== undefined) return { from: Math.max(0, now - ageMs), to: null };
  const [, year = "", quarter] =
    /^(\d{4})[-/ ]?q([1-4])$/.exec(text.replace(/^(q\d)[-/ ]?(\d{4})$/, "$2$1")) ?? [];
  if (quarter) return startingAt(`${year}-${two(Number(quarter) * 3 - 2)}-01T00:00Z`, { months: 3 });

  const [time = "", hour = "0", minute = "00", second = "", half, zone = "Z"] = timeOfDay.exec(text) ?? [];
  const date = readDay(text.slice(0, text.length - time.length).replace(/ ?(utc|gmt|z)$/, ""));
  if (typeof date === "string") return { problem: `${JSON.stringify(truncate(typed, 60))} ${date}` };
  const [, month, day] = date;
  const hours = half && Number(hour) <= 12 ? (Number(hour) % 12) + (half === "pm" ? 12 : 0) : Number(hour);
  const start = `${date[0]}-${two(month ?? 1)}-${two(day ?? 1)}T${two(hours)}:${minute}${second}${zone}`;
  return startingAt(start, time ? undefined : day ? { days: 1 } : { months: month ? 1 : 12 });
}

function startingAt(start: string | number, length?: { months?: number; days?: number }): Span {
  const parsed = parseTimestamp(start);
  if ("problem" in parsed) return parsed;
  const end = new Date(parsed.ms + (length?.days ?? 0) * dayMs);
  return { from: parsed.ms, to: length && end.setUTCMonth(end.getUTCMonth() + (length.months ?? 0)) };
}

/** Unix milliseconds. `to` is excluded, and null is no bound. */
export interface Period {
  from: number | null;
  to: number | null;
}

/** Either bounds, or as `period` a whole day, month, quarter or year, or the time since an age such as `90d`. */
export type TypedPeriod = { [Name in keyof Period | "period"]?: string | number | null };

const invalidPeriod = (message: string): TrajectoryError =>
  new TrajectoryError("invalid", "invalid_period", message);

/** A period as people type it. A date with no zone is UTC, and as a bound a day, month, quarter or year is its start. */
export function parsePeriod(typed: TypedPeriod, now: number): Period {
  const read = (name: keyof TypedPeriod): Exclude<Span, { problem: string }> | undefined => {
    const value = typed[name];
    if (value === undefined || value === null || value === "") return undefined;
    // The start of all time is a natural thing to ask for, although no event can be dated then.
    if (name === "from" && /^(0|1\d{3}(-.*)?)$/.test(String(value))) return undefined;
    const span = readSpan(value, now);
    if ("problem" in span) throw invalidPeriod(`${name}: ${span.problem}.`);
    return span;
  };
  const [from = null, to = null, whole] = [read("from")?.from, read("to")?.from, read("period")];
  if (whole) {
    if (from !== null || to !== null) throw invalidPeriod("Give either `period`, or `from` and `to`.");
    if (whole.to !== undefined) return { from: whole.from, to: whole.to };
    throw invalidPeriod(
      "period: That is a moment. Name a day, month, quarter or year, or give it as `from`.",
    );
  }
  if (from === null || to === null || from < to) return { from, to };
  throw invalidPeriod(
    "The period is empty: it runs from `from` up to, but not including, `to`. For one day, give the next day as `to`, or the day itself as `period`.",
  );
}

/** Whether anything from `first` to `last` is in the period. */
export function overlapsPeriod({ from, to }: Partial<Period>, first: number, last: number): boolean {
  return last >= (from ?? 0) && first < (to ?? Number.POSITIVE_INFINITY);
}

export const inPeriod = (period: Partial<Period>, ms: number): boolean => overlapsPeriod(period, ms, ms);
