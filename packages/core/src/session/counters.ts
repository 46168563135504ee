import { type Counts, emptyTally, type Tally, totalsOf } from "./tally.ts";

/** Counted and named as in the audit report. */
export type Counters = Counts;

export const counterNames = Object.keys(emptyTally().main) as (keyof Counters)[];

export function countersOf(tally: Tally): Counters {
  const { duration: _, ...counters } = totalsOf(tally);
  return counters;
}
