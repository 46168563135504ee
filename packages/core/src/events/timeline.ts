/** A `session.restored` record: its own `seq`, and its target's. */
export type Restore = readonly [seq: number, toSeq: number];

/** The seqs from `first` to `last`, both included. */
export interface SeqRange {
  first: number;
  last: number;
}

/**
 * The path back from one event to the first. Each event follows the one before it, except that a
 * restore follows its target. The line that ends at the head is the active line.
 */
export class Line {
  /** Ascending and disjoint. */
  readonly ranges: readonly SeqRange[];

  /** `restores` is the session's, in order; those after `end` have no bearing. */
  constructor(restores: readonly Restore[], end: number) {
    const ranges: SeqRange[] = [];
    let last = end;
    for (const [seq, toSeq] of restores.toReversed()) {
      if (seq > last) continue;
      ranges.push({ first: seq, last });
      last = toSeq;
    }
    if (last > 0) ranges.push({ first: 1, last });
    this.ranges = ranges.reverse();
  }

  has(seq: number): boolean {
    let low = 0;
    let high = this.ranges.length - 1;
    while (low <= high) {
      const middle = (low + high) >> 1;
      const { first, last } = this.ranges[middle] as SeqRange;
      if (seq < first) high = middle - 1;
      else if (seq > last) low = middle + 1;
      else return true;
    }
    return false;
  }

  /** The part of the line that comes after `seq`. */
  after(seq: number): SeqRange[] {
    return this.ranges
      .filter(({ last }) => last > seq)
      .map(({ first, last }) => ({ first: Math.max(first, seq + 1), last }));
  }
}
