import { dayMs } from "@trajectory/core";

export interface Bar {
  /** Its first day's start, in UTC. */
  start: number;
  days: number;
  value: number;
}

const barsMax = 45;

/** One bar for each day from `from` to `to`, quiet days included; for each run of days, if that would be too many. */
export function barsOf(counts: readonly { day: string; value: number }[], from: number, to: number): Bar[] {
  const span = Math.floor((to - from) / dayMs) + 1;
  const days = Math.ceil(span / barsMax);
  const bars = Array.from({ length: Math.ceil(span / days) }, (_, index) => ({
    start: from + index * days * dayMs,
    days,
    value: 0,
  }));
  for (const { day, value } of counts) {
    const bar = bars[Math.floor((Date.parse(day) - from) / (days * dayMs))];
    if (bar) bar.value += value;
  }
  return bars;
}
