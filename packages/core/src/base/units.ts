/** Amounts as the command and the viewer write them. */
import { hourMs, minuteMs, secondMs } from "./limits.ts";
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
