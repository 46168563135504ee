/** Counts by name. A name that is absent counts as zero, so a new counter changes nothing that is stored. */
export type NamedCounts = Record<string, number>;

/** What one actor did, in sessions that the same callers may read. A roll-up holds thousands, hence a tuple. */
export type Subtotal<Counts = NamedCounts> = [
  project: string,
  owner: string,
  parentOwner: string | null,
  actor: string,
  counts: Counts,
];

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
): Subtotal<To>[] =>
  subtotals.map(([project, owner, parentOwner, actor, counts]) => [
    project,
    owner,
    parentOwner,
    actor,
    change(counts),
  ]);

export const negated = (subtotals: Subtotal[]): Subtotal[] =>
  mapCounts(subtotals, (counts) => addCounts({}, counts, -1));

/** Adds up the subtotals that differ only in their counts. */
export function combined(subtotals: Subtotal[]): Subtotal[] {
  const byNames = new Map<string, Subtotal>();
  for (const [project, owner, parentOwner, actor, counts] of subtotals) {
    const names = [project, owner, parentOwner, actor] as const;
    const key = JSON.stringify(names);
    byNames.set(key, [...names, addCounts(byNames.get(key)?.[4] ?? {}, counts)]);
  }
  return [...byNames.values()];
}
