/** The spans of one trace as a tree, in which some spans have not arrived yet. */
import type { SpanKind } from "./conventions.ts";

export interface TreeSpan {
  id: string;
  parent?: string;
  kind?: SpanKind;
  start?: number;
  end?: number;
}

/** How far apart two spans may be and still count as wrapper and wrapped. */
export const ancestorHopsMax = 64;
/** How many recent spans are tried when a span's place has to be presumed from its times. */
const presumedCandidatesMax = 64;
/** SDKs round a span's start to the millisecond and measure its length apart, so two spans' times disagree a little. */
export const clockSlackMs = 2;

export function remember<K, V>(recent: Map<K, V>, key: K, value: V): void {
  recent.delete(key);
  recent.set(key, value);
  if (recent.size > presumedCandidatesMax) recent.delete(recent.keys().next().value as K);
}

function contains(outer: TreeSpan, inner: TreeSpan): boolean {
  if (!outer.parent) return true;
  if (!outer.start || !outer.end || !inner.start || !inner.end) return false;
  return outer.start <= inner.start && inner.end <= outer.end + clockSlackMs;
}

/** A tool or an agent inside a model's span does work of its own, which that span does not repeat. */
export const isBoundary = ({ kind }: TreeSpan): boolean => kind === "tool" || kind === "wrapper";
const beyondBoundary = (mark: string): string => (mark.startsWith("^") ? mark : `^${mark}`);

export class SpanTree<T extends TreeSpan> {
  readonly #spans = new Map<string, T>();
  /** For each span, arrived or not, the marks of its descendants and how many hops down each is. */
  readonly #below = new Map<string, Map<string, number>>();
  /** One child of each recent parent that has not arrived, by that parent's id. */
  readonly #orphans = new Map<string, T>();
  readonly #boundaries = new Map<string, T>();

  get(id: string | undefined): T | undefined {
    return this.#spans.get(id ?? "");
  }

  /** `marks` name what the span holds, for its ancestors to ask about. */
  add(span: T, marks: string[]): void {
    this.#spans.set(span.id, span);
    this.#orphans.delete(span.id);
    if (span.parent && !this.#spans.has(span.parent)) remember(this.#orphans, span.parent, span);
    if (isBoundary(span)) remember(this.#boundaries, span.id, span);
    for (const [mark, hops] of [...(this.#below.get(span.id) ?? [])])
      this.#raise(span, isBoundary(span) ? beyondBoundary(mark) : mark, hops + 1);
    for (const mark of marks) this.#raise(span, isBoundary(span) ? beyondBoundary(mark) : mark, 1);
  }

  #raise({ parent }: T, first: string, from: number): void {
    for (let id = parent, mark = first, hops = from; id && hops <= ancestorHopsMax; hops++) {
      const below = this.#below.get(id) ?? new Map<string, number>();
      if ((below.get(mark) ?? Number.POSITIVE_INFINITY) <= hops) return;
      this.#below.set(id, below.set(mark, hops));
      const span = this.#spans.get(id);
      if (span && isBoundary(span)) mark = beyondBoundary(mark);
      id = span?.parent;
    }
  }

  /** The ancestors that have arrived, nearest first, up to the first that has not. */
  ancestors(span: T): T[] {
    const ancestors: T[] = [];
    for (
      let one = this.get(span.parent);
      one && ancestors.length < ancestorHopsMax;
      one = this.get(one.parent)
    )
      ancestors.push(one);
    return ancestors;
  }

  /** The id of the nearest ancestor that has not arrived, if there is one. */
  missingAncestor(span: T): string | undefined {
    const { parent } = this.ancestors(span).at(-1) ?? span;
    return this.get(parent) ? undefined : parent;
  }

  /** The tools and wrappers that seem, by their times, to stand above a span's missing ancestor. Nearest first. */
  presumedAncestors(span: T): T[] {
    const missing = this.missingAncestor(span);
    if (!missing) return [];
    const top = this.ancestors(span).at(-1) ?? span;
    return [...this.#boundaries.values()]
      .filter((outer) => contains(outer, top) && this.missingAncestor(outer) !== missing)
      .sort((a, b) => (b.start ?? 0) - (a.start ?? 0));
  }

  /** Returns a test of whether a descendant of the span has a mark. A wrapper's presumed descendants count. */
  marksBelow(span: T): (mark: string) => boolean {
    const ids = [span.id];
    if (span.kind === "wrapper") {
      const missing = this.missingAncestor(span);
      for (const [id, child] of this.#orphans) if (id !== missing && contains(span, child)) ids.push(id);
    }
    const maps = ids.flatMap((id) => this.#below.get(id) ?? []);
    return (mark) =>
      maps.some((below) => below.has(mark) || (span.kind !== "model" && below.has(beyondBoundary(mark))));
  }
}
