import type { Usage } from "../usage.ts";
import { traceSessionId } from "./conventions.ts";
import { otlpLimits } from "./limits.ts";

/** What other spans need to know of a span. It holds none of its content. */
export interface Outline {
  id: string;
  parent?: string;
  /** Of the whole span. */
  digest: string;
  conversation?: string;
  /** It is a model's or a tool's work, not plumbing such as an HTTP call. */
  acts?: true;
  /** Digests of what it tells and a wrapper may tell again: messages and errors. */
  tells?: string[];
  usage?: Usage;
}

/** What was decided about a span when it first arrived. A retry is recorded by the same note. */
export interface Note extends Outline {
  /** It goes to the trace's own session, and not to its conversation's. */
  apart?: true;
  /** Those of `tells` that another span records. */
  repeats?: string[];
  /** The part of `usage` that no other span counts. */
  counts?: Usage;
  /** The ancestor that came first and has counted the rest. */
  coveredBy?: string;
}

const anyUsage = "usage";

const less = (usage: Usage, other: Usage | undefined): Usage => ({
  input_tokens: Math.max(0, usage.input_tokens - (other?.input_tokens ?? 0)),
  cache_read_tokens: Math.max(0, usage.cache_read_tokens - (other?.cache_read_tokens ?? 0)),
  output_tokens: Math.max(0, usage.output_tokens - (other?.output_tokens ?? 0)),
});

/**
 * One trace, as far as it has arrived. A stored event cannot move or change, so each span's session and
 * share of the tokens are decided once, from the spans known then.
 */
export class Trace {
  readonly #notes = new Map<string, Note>();
  /** For each span, arrived or not, what its descendants tell, and how many hops down. */
  readonly #below = new Map<string, Map<string, number>>();
  /** Tokens that a span has counted and that its descendants have not yet accounted for. */
  readonly #credit = new Map<string, Usage>();
  #conversation: string | undefined;
  #actsApart = false;
  #anyApart = false;

  constructor(
    readonly id: string,
    earlier: readonly Note[] = [],
  ) {
    for (const note of earlier) this.#link(note);
    for (const note of earlier) this.#book(note);
  }

  /** Decides on the spans that are new, and returns their notes. */
  admit(outlines: readonly Outline[]): Note[] {
    const notes: Note[] = [];
    for (const outline of outlines) {
      if (this.#notes.has(outline.id)) continue;
      const note = { ...outline };
      this.#link(note);
      notes.push(note);
    }
    const together = new Set(notes);
    for (const note of notes) {
      const ancestors = this.#ancestors(note);
      note.conversation ??= ancestors.find((one) => one.conversation)?.conversation ?? this.#conversation;
      // Once some of a trace's work is in the trace's own session, the rest joins it there.
      if (this.#actsApart || !note.conversation) note.apart = true;
      this.#share(
        note,
        ancestors.filter((one) => !together.has(one)),
      );
      this.#book(note);
    }
    return notes;
  }

  noteOf(spanId: string): Note | undefined {
    return this.#notes.get(spanId);
  }

  sessionOf(note: Note): string {
    return (!note.apart && note.conversation) || traceSessionId(this.id);
  }

  /** Whether the trace has a session of its own. */
  get standsApart(): boolean {
    return this.#anyApart;
  }

  #link(note: Note): void {
    this.#notes.set(note.id, note);
    this.#conversation ??= note.conversation;
    for (const [told, hops] of [...(this.#below.get(note.id) ?? [])]) this.#raise(note, told, hops + 1);
    for (const told of note.tells ?? []) this.#raise(note, told, 1);
    if (note.usage) this.#raise(note, anyUsage, 1);
  }

  #raise({ parent }: Note, told: string, from: number): void {
    for (let id = parent, hops = from; id && hops <= otlpLimits.ancestorHopsMax; hops++) {
      const below = this.#below.get(id) ?? new Map<string, number>();
      if ((below.get(told) ?? Number.POSITIVE_INFINITY) <= hops) return;
      this.#below.set(id, below.set(told, hops));
      id = this.#notes.get(id)?.parent;
    }
  }

  #ancestors(note: Note): Note[] {
    const ancestors: Note[] = [];
    for (let one = this.#notes.get(note.parent ?? ""); one; one = this.#notes.get(one.parent ?? "")) {
      if (ancestors.push(one) === otlpLimits.ancestorHopsMax) break;
    }
    return ancestors;
  }

  /** The innermost span records a thing, unless a wrapper that arrived `earlier` already has. */
  #share(note: Note, earlier: Note[]): void {
    const below = this.#below.get(note.id);
    const above = new Set(
      earlier.flatMap(({ tells = [], repeats }) => tells.filter((told) => !repeats?.includes(told))),
    );
    const repeats = note.tells?.filter((told) => below?.has(told) || above.has(told));
    if (repeats?.length) note.repeats = repeats;
    if (!note.usage || below?.has(anyUsage)) return;
    note.coveredBy = earlier.find(({ id }) => this.#credit.has(id))?.id;
    note.counts = less(note.usage, this.#credit.get(note.coveredBy ?? ""));
  }

  #book({ id, apart, acts, usage, counts, coveredBy = "" }: Note): void {
    if (apart) this.#anyApart = true;
    if (apart && acts) this.#actsApart = true;
    if (!usage || !counts) return;
    const credit = this.#credit.get(coveredBy);
    if (credit) this.#credit.set(coveredBy, less(credit, usage));
    this.#credit.set(id, usage);
  }
}
