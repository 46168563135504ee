import { Line, type Restore, type SeqRange } from "@trajectory/core/events";

export interface RestorePlan {
  /** The last seq that the active line and the restored one have in common. */
  common: number;
  setAside: number;
  broughtBack: number;
}

const countOf = (ranges: readonly SeqRange[]): number =>
  ranges.reduce((sum, { first, last }) => sum + last - first + 1, 0);

/** What a restore to `target` would do. Both lines lead back to the first event, so they part only once. */
export function planRestore(restores: readonly Restore[], head: number, target: number): RestorePlan {
  const active = new Line(restores, head);
  const restored = new Line(restores, target);
  const ends = [...active.ranges, ...restored.ranges].map(({ last }) => last);
  const common = ends.reduce(
    (best, seq) => (seq > best && active.has(seq) && restored.has(seq) ? seq : best),
    0,
  );
  return { common, setAside: countOf(active.after(common)), broughtBack: countOf(restored.after(common)) };
}
