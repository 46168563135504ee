import { TrajectoryError } from "../base/errors.ts";
import { dayMs } from "../base/limits.ts";
import { truncate } from "../base/text.ts";
import { parseTimestamp } from "./timestamp.ts";

const months = "january february march april may june july august september october november december".split(
  " ",
);

type Day = [year: string, month: string, day: string];

const timeOfDay =
  /(?:t|,? |,? at )(\d{1,2}):(\d\d)(:\d\d(?:[.,]\d+)?)? ?(am|pm)? ?(?:utc|gmt)?(z|[+-]\d\d(?::?\d\d)?)?$/;

/** The UTC day that a time falls on, as `2026-03-01`. */
export const dayOf = (ms: number): string => new Date(ms).toISOString().slice(0, 10);

function monthNumber(name: string): string {
  return String(months.findIndex((month) => month.startsWith(name)) + 1);
}

/** A string is the reason why it cannot be read. */
function readDay(text: string): Day | string {
  const compact = /^(\d{4})(\d\d)(\d\d)$/.exec(text);
  const yearFirst = compact ?? /^(\d{4})(?:[-/.年](\d{1,2})月?(?:[-/.]?(?<!\d)(\d{1,2})日?)?)?$/.exec(text);
  if (yearFirst) return [yearFirst[1] ?? "", yearFirst[2] ?? "1", yearFirst[3] ?? "1"];

  const words = text
    .replace(/(?<=\d)(st|nd|rd|th)\b/, "")
    .replace(/[,.-]/g, " ")
    .replace(/ +/g, " ");
  const named = /^(?:(\d{1,2}) )?([a-z]{3,9}) (?:(\d{1,2}) )?(\d{4})$/.exec(words);
  if (named) return [named[4] ?? "", monthNumber(named[2] ?? ""), named[1] ?? named[3] ?? "1"];

  const [, a = "", b = "", year] = /^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})$/.exec(text) ?? [];
  if (!year) return "is not a date that can be read. Write it as 2026-03-01, or 2026-03-01 14:30+01:00";
  if (Number(a) > 12 || Number(a) === Number(b)) return [year, b, a];
  if (Number(b) > 12) return [year, a, b];
  return `could have the day or the month first. Write it as ${year}-${b.padStart(2, "0")}-${a.padStart(2, "0")} or ${year}-${a.padStart(2, "0")}-${b.padStart(2, "0")}`;
}

function readMoment(typed: string | number, now: number): ReturnType<typeof parseTimestamp> {
  const text = String(typed).trim().toLowerCase().replace(/\s+/g, " ");
  if (typeof typed === "number" || /^\d{9,}$/.test(text)) return parseTimestamp(Number(typed));
  if (text === "now") return { ms: now };
  if (text === "today" || text === "yesterday")
    return { ms: now - (now % dayMs) - (text === "today" ? 0 : dayMs) };

  const [time = "", hour = "0", minute = "00", second = "", half, zone = "Z"] = timeOfDay.exec(text) ?? [];
  const day = readDay(text.slice(0, text.length - time.length).replace(/ ?(utc|gmt|z)$/, ""));
  if (typeof day === "string") return { problem: `${JSON.stringify(truncate(String(typed), 60))} ${day}` };
  const hours = half && Number(hour) <= 12 ? (Number(hour) % 12) + (half === "pm" ? 12 : 0) : Number(hour);
  const two = (digits: string | number): string => String(digits).padStart(2, "0");
  return parseTimestamp(`${day[0]}-${two(day[1])}-${two(day[2])}T${two(hours)}:${minute}${second}${zone}`);
}

/** Unix milliseconds. `to` is excluded, and null is no bound. */
export interface Period {
  from: number | null;
  to: number | null;
}

export type TypedPeriod = { [Bound in keyof Period]?: string | number | null };

/** A period as people type it. A date with no zone is UTC, and one with no time, day or month is the start of that. */
export function parsePeriod(typed: TypedPeriod, now: number): Period {
  const bound = (name: keyof Period): number | null => {
    const value = typed[name];
    if (value === undefined || value === null || value === "") return null;
    // The start of all time is a natural thing to ask for, although no event can be dated then.
    if (name === "from" && /^(0|1\d{3}(-.*)?)$/.test(String(value))) return null;
    const moment = readMoment(value, now);
    if ("ms" in moment) return moment.ms;
    throw new TrajectoryError("invalid", "invalid_period", `${name}: ${moment.problem}.`);
  };
  const [from, to] = [bound("from"), bound("to")];
  if (from === null || to === null || from < to) return { from, to };
  throw new TrajectoryError(
    "invalid",
    "invalid_period",
    "The period is empty: it runs from `from` up to, but not including, `to`. For one day, give the next day as `to`.",
  );
}

export function inPeriod({ from, to }: Partial<Period>, ms: number): boolean {
  return ms >= (from ?? 0) && ms < (to ?? Number.POSITIVE_INFINITY);
}
