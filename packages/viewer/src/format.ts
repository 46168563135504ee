import { dayMs, hourMs, minuteMs } from "@trajectory/core";

// The page's words are English, so its dates are too. Times are in the reader's own zone.
const dates = (options: Intl.DateTimeFormatOptions): ((ms: number) => string) => {
  let format: Intl.DateTimeFormat | undefined;
  return (ms) => {
    format ??= new Intl.DateTimeFormat("en-GB", options);
    return format.format(ms);
  };
};

export const clockTime = dates({ timeStyle: "medium" });
export const dayAndTime = dates({ day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
export const fullTime = dates({ dateStyle: "medium", timeStyle: "long" });
export const fullDay = dates({ dateStyle: "medium" });
const utcDayOfYear = dates({ day: "numeric", month: "short", timeZone: "UTC" });
const utcDate = dates({ dateStyle: "medium", timeZone: "UTC" });

/** With its year, unless that is this one. */
export function utcDay(ms: number): string {
  return new Date(ms).getUTCFullYear() === new Date().getUTCFullYear() ? utcDayOfYear(ms) : utcDate(ms);
}

export function ago(ms: number): string {
  const age = Date.now() - ms;
  if (age < minuteMs) return "just now";
  if (age < hourMs) return `${Math.floor(age / minuteMs)} min ago`;
  if (age < dayMs) return `${Math.floor(age / hourMs)} h ago`;
  return age < 14 * dayMs ? `${Math.floor(age / dayMs)} d ago` : fullDay(ms);
}
