import { Line, type Restore, type SeqRange } from "@trajectory/core/events";

export interface RestorePlan {
  /** The last seq that the active line and the restored one have in common. */
  common: number;
  setAside: number;
  broughtBack: number;
}

export const countOf = (ranges: readonly SeqRange[]): number =>
  ranges.reduce((sum, { first, last }) => sum + last - first + 1, 0);

/** The last seq on both lines, up to `seqMax`. Both lead back to the first event, so they part only once. */
export function lastInCommon(one: Line, other: Line, seqMax = Infinity): number {
  const ends = [...one.ranges, ...other.ranges].map(({ last }) => Math.min(last, seqMax));
  return ends.reduce((best, seq) => (seq > best && one.has(seq) && other.has(seq) ? seq : best), 0);
}

/** What a restore to `target` would do. */
export function planRestore(restores: readonly Restore[], head: number, target: number): RestorePlan {
  const active = new Line(restores, head);
  const restored = new Line(restores, target);
  const common = lastInCommon(active, restored);
  return { common, setAside: countOf(active.after(common)), broughtBack: countOf(restored.after(common)) };
}
