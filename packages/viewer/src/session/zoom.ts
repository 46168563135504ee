import type { SeqRange } from "@trajectory/core/events";

export const zoomEventsMin = 10;

export const lengthOf = ({ first, last }: SeqRange): number => last - first + 1;

/** The stretch of that length from `first`, moved and shortened to lie in the session. Undefined for all of it. */
export function fitted(first: number, length: number, head: number): SeqRange | undefined {
  const count = Math.max(zoomEventsMin, Math.round(length));
  if (count >= head) return undefined;
  const start = Math.min(Math.max(1, Math.round(first)), head - count + 1);
  return { first: start, last: start + count - 1 };
}

/** Scales a stretch about a point in it, given as a fraction of its width, which stays where it is. */
export function zoomed(
  range: SeqRange,
  factor: number,
  fraction: number,
  head: number,
): SeqRange | undefined {
  const length = lengthOf(range);
  return fitted(range.first + fraction * length * (1 - factor), length * factor, head);
}

export function seqAt(range: SeqRange, fraction: number): number {
  return Math.min(range.last, range.first + Math.floor(fraction * lengthOf(range)));
}
