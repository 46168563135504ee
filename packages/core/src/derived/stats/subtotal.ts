import { type StoredTokens, TokenTable } from "../../session/token-table.ts";

/** Counts by name. A name that is absent counts as zero, so a new counter changes nothing that is stored. */
export type NamedCounts = Record<string, number>;

/** What one actor did, in sessions that the same callers may read. A roll-up holds thousands, hence a tuple. */
export type Subtotal<Counts = NamedCounts> = [
  project: string,
  owner: string,
  parentOwner: string | null,
  actor: string,
  counts: Counts,
  tokens?: StoredTokens,
];

/** A subtotal with no tokens ends at its counts. */
export function subtotal<Counts>(
  [project, owner, parentOwner, actor]: readonly [string, string, string | null, string, ...unknown[]],
  counts: Counts,
  tokens: StoredTokens = [],
): Subtotal<Counts> {
  return tokens.length > 0
    ? [project, owner, parentOwner, actor, counts, tokens]
    : [project, owner, parentOwner, actor, counts];
}

/** Adds `more` into `total`, and returns that. */
export function addCounts(total: NamedCounts, more: NamedCounts, sign: 1 | -1 = 1): NamedCounts {
  for (const [name, count] of Object.entries(more)) {
    const sum = (total[name] ?? 0) + sign * count;
    if (sum === 0) delete total[name];
    else total[name] = sum;
  }
  return total;
}

/** Names counts that were stored by position. */
export const named = (columns: readonly string[], counts: readonly number[]): NamedCounts =>
  Object.fromEntries(
    columns.flatMap((name, position) => (counts[position] ? [[name, counts[position]]] : [])),
  );

export const mapCounts = <From, To>(
  subtotals: Subtotal<From>[],
  change: (counts: From) => To,
): Subtotal<To>[] => subtotals.map((old) => subtotal(old, change(old[4]), old[5]));

export const negated = (subtotals: Subtotal[]): Subtotal[] =>
  subtotals.map((old) => subtotal(old, addCounts({}, old[4], -1), new TokenTable().add(old[5], -1).stored));

/** Adds up the subtotals that differ only in their counts and tokens. */
export function combined(subtotals: Subtotal[]): Subtotal[] {
  const byNames = new Map<string, Subtotal>();
  for (const more of subtotals) {
    const key = JSON.stringify(more.slice(0, 4));
    const sum = byNames.get(key);
    const tokens = new TokenTable().add(sum?.[5]).add(more[5]).stored;
    byNames.set(key, subtotal(more, addCounts(sum?.[4] ?? {}, more[4]), tokens));
  }
  return [...byNames.values()];
}
