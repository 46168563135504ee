import type { Corpus } from "./corpus.ts";

export interface Figure {
  measure: string;
  value: number;
  unit: string;
  /** The mark that it is held to, if it has one. */
  mark?: { atLeast: number } | { atMost: number };
  /** The numbers behind it. */
  detail?: string;
}

export interface Settings {
  corpus: Corpus;
  /** 1, or less for a run that only shows that the benchmark works. */
  scale: number;
}

export type Section = (settings: Settings) => Promise<Figure[]>;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[sorted.length >> 1] ?? Number.NaN) + (sorted[(sorted.length - 1) >> 1] ?? Number.NaN)) / 2;
}

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * The median time of each contender, or of the times that it returns. They alternate, so that whatever else the
 * machine does falls on all alike, and the first round only warms up.
 */
export async function race<Name extends string | number>(
  rounds: number,
  contenders: Record<Name, () => Promise<unknown>>,
): Promise<Record<Name, number>> {
  const runs = Object.entries<() => Promise<unknown>>(contenders).map(([name, run]) => ({
    name,
    run,
    times: [] as number[],
  }));
  for (let round = 0; round <= rounds; round++) {
    for (const { run, times } of round % 2 ? runs : runs.toReversed()) {
      const start = performance.now();
      const own = await run();
      if (round > 0) times.push(typeof own === "number" ? own : performance.now() - start);
    }
  }
  return Object.fromEntries(runs.map(({ name, times }) => [name, median(times)])) as Record<Name, number>;
}

export const rounded = (value: number): string =>
  value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

export function isMissed({ value, mark }: Figure): boolean {
  return mark !== undefined && !("atLeast" in mark ? value >= mark.atLeast : value <= mark.atMost);
}

export function describe(figure: Figure): string {
  const { measure, value, unit, mark, detail = "" } = figure;
  const held = mark && ("atLeast" in mark ? `≥ ${rounded(mark.atLeast)}` : `≤ ${rounded(mark.atMost)}`);
  const verdict = mark && `${held} ${isMissed(figure) ? "MISSED" : "met"}`;
  return `${measure.padEnd(62)} ${`${rounded(value)}${unit}`.padEnd(18)} ${(verdict ?? "").padEnd(17)} ${detail}`.trimEnd();
}
