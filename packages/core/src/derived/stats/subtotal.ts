/**
 * What one actor did in sessions that the same callers may read. The counts are in the order of `statNames`.
 * A roll-up holds thousands of these, hence a tuple.
 */
export type Share = [
  project: string,
  owner: string,
  parentOwner: string | null,
  actor: string,
  counts: number[],
];

export const addCounts = (total: number[] | undefined, more: number[]): number[] =>
  more.map((count, position) => count + (total?.[position] ?? 0));

export const negated = ([project, owner, parentOwner, actor, counts]: Share): Share => [
  project,
  owner,
  parentOwner,
  actor,
  counts.map((count) => -count),
];

/** Adds up the shares that differ only in their counts. */
export function combined(shares: Share[]): Share[] {
  const byNames = new Map<string, Share>();
  for (const [project, owner, parentOwner, actor, counts] of shares) {
    const names = [project, owner, parentOwner, actor] as const;
    const key = JSON.stringify(names);
    byNames.set(key, [...names, addCounts(byNames.get(key)?.[4], counts)]);
  }
  return [...byNames.values()];
}
