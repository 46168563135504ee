/** Amounts as the command and the viewer write them, and as people type them. */
import { dayMs, hourMs, minuteMs, secondMs } from "./limits.ts";
import { formatCount } from "./text.ts";

/** `4.2 kB` */
export function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${(bytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

/** `1 event`, `2,000 events` */
export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** `800 ms`, `17.0 s`, `1 h 5 min` */
export function formatDuration(ms: number): string {
  if (ms < secondMs) return `${Math.round(ms)} ms`;
  if (ms < minuteMs) return `${(ms / secondMs).toFixed(1)} s`;
  if (ms < hourMs) return `${Math.floor(ms / minuteMs)} min ${Math.floor((ms % minuteMs) / secondMs)} s`;
  return `${formatCount(Math.floor(ms / hourMs))} h ${Math.floor((ms % hourMs) / minuteMs)} min`;
}

const unitsMs: Record<string, number> = { s: secondMs, m: minuteMs, h: hourMs, d: dayMs };

/** `30d`, `12h`, `5m` or `90s` in milliseconds, or undefined if the text is nothing like those. */
export function durationOf(text: string): number | undefined {
  // A capital M often means months, so it is not taken for minutes.
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdSHD])$/.exec(text.trim()) ?? [];
  const ms = Math.round(Number(amount) * (unitsMs[unit.toLowerCase()] ?? Number.NaN));
  return Number.isSafeInteger(ms) ? ms : undefined;
}
