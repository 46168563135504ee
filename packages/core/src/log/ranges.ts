import type { SeqRange } from "../events/timeline.ts";

/** Ranges this close together are read as one. */
const gapReadThrough = 100;

/** Ascending, disjoint ranges, gathered into spans that are each worth one read. */
export function groupNearby(ranges: readonly SeqRange[]): { span: SeqRange; parts: SeqRange[] }[] {
  const groups: { span: SeqRange; parts: SeqRange[] }[] = [];
  for (const range of ranges) {
    const group = groups.at(-1);
    if (group && range.first - group.span.last <= gapReadThrough) {
      group.span.last = range.last;
      group.parts.push(range);
    } else groups.push({ span: { ...range }, parts: [range] });
  }
  return groups;
}

/** Whether each seq is in one of the ranges, for seqs that are asked about in reading order. */
export function membership(ranges: SeqRange[], descending: boolean): (seq: number) => boolean {
  const ahead = descending ? ranges : ranges.toReversed();
  return (seq) => {
    const range = ahead.at(-1);
    if (!range || seq < range.first || seq > range.last) return false;
    if (seq === (descending ? range.first : range.last)) ahead.pop();
    return true;
  };
}

/** The parts of `ranges` that lie within `bounds`. */
export function clip(ranges: readonly SeqRange[], bounds: SeqRange): SeqRange[] {
  return ranges
    .map(({ first, last }) => ({ first: Math.max(first, bounds.first), last: Math.min(last, bounds.last) }))
    .filter(({ first, last }) => first <= last);
}
