import { chainHash } from "../events/chain.ts";
import type { Head } from "../events/event.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { StubCheck } from "./stub-check.ts";
import type { Verdict } from "./verdict.ts";

/** A range of a session's chain: the records after `from` must hash to `to`. */
export interface Link {
  from: Head;
  to: Head;
}

export const rangeOf = ({ from, to }: Link): SeqRange => ({ first: from.seq + 1, last: to.seq });

export const lengthOf = ({ first, last }: SeqRange): number => last - first + 1;

export interface Outcome<L extends Link> {
  link: L;
  /** How many records claimed a seq within the link. */
  found: number;
  /** How many of those are stubs. */
  erased: number;
  intact: boolean;
}

/** Counts the events of a sealed link, if it is intact. */
export function countSealed(verdict: Verdict, { found, erased, intact }: Outcome<Link>): void {
  if (!intact) return;
  verdict.verifiedEvents += found - erased;
  verdict.erasedEvents += erased;
}

/** What is wrong with a session's records. The ranges of each kind ascend. */
export class Damage {
  readonly missing: SeqRange[] = [];
  readonly changed: SeqRange[] = [];
  readonly disordered: SeqRange[] = [];
  readonly uncovered: SeqRange[] = [];

  note(kind: "missing" | "changed" | "disordered" | "uncovered", range: SeqRange): void {
    const previous = this[kind].at(-1);
    if (previous && range.first >= previous.first && range.first <= previous.last + 1)
      previous.last = Math.max(previous.last, range.last);
    else this[kind].push({ ...range });
  }

  /** Adds the damage to the verdict. `extent` is the range of seqs that the session should have. */
  report(verdict: Verdict, sessionId: string, extent: SeqRange, uncoveredMeans: string): void {
    for (const range of this.missing) {
      if (range.last < extent.last) verdict.failEvents("events_missing", sessionId, range, "missing");
      else if (range.first > extent.first)
        verdict.failEvents("tail_missing", sessionId, range, "missing, so the session's tail was cut off");
      else verdict.failEvents("session_missing", sessionId, range, "the whole session is missing");
    }
    for (const range of this.changed)
      verdict.failEvents("events_changed", sessionId, range, "changed, so the chain does not reach its hash");
    for (const range of this.disordered)
      verdict.failEvents("events_reordered", sessionId, range, "out of order or repeated");
    for (const range of this.uncovered) verdict.failEvents("events_added", sessionId, range, uncoveredMeans);
  }
}

/**
 * Hashes one session's records against consecutive links. Each link starts from its own hash, so damage
 * is pinned to one link, and the seqs that records claim narrow it further.
 */
export class ChainCheck<L extends Link> {
  readonly #states: { link: L; hash: string; found: number; erased: number }[];
  /** The seqs that were seen, as runs in the order of arrival: one run, unless there is damage. */
  readonly #runs: SeqRange[] = [];
  #at = 0;

  constructor(
    links: readonly L[],
    private readonly damage: Damage,
    private readonly stubs: StubCheck,
  ) {
    this.#states = links.map((link) => ({ link, hash: link.from.hash, found: 0, erased: 0 }));
  }

  /** A line too damaged to name its seq is taken for the next record. */
  add(line: Buffer, claimed?: number): void {
    const run = this.#runs.at(-1);
    const seq = claimed ?? (run?.last ?? this.#states[0]?.link.from.seq ?? 0) + 1;
    if (run && seq === run.last + 1) run.last = seq;
    else {
      if (run && seq <= run.last) this.damage.note("disordered", { first: seq, last: run.last });
      this.#runs.push({ first: seq, last: seq });
    }
    const state = this.#stateOf(seq);
    if (state) {
      state.hash = chainHash(state.hash, line);
      state.found++;
      if (this.stubs.add(line, seq)) state.erased++;
    } else this.damage.note("uncovered", { first: seq, last: seq });
  }

  /** With `mayBeAbsent`, a link that has none of its records is no damage. */
  finish(mayBeAbsent = false): Outcome<L>[] {
    const runs = this.#runs.toSorted((a, b) => a.first - b.first);
    let at = 0;
    return this.#states.map(({ link, hash, found, erased }) => {
      const range = rangeOf(link);
      const intact = hash === link.to.hash && found === lengthOf(range);
      if (intact || (found === 0 && mayBeAbsent)) return { link, found, erased, intact };
      const gaps: SeqRange[] = [];
      for (let next = range.first; next <= range.last; ) {
        while ((runs[at]?.last ?? next) < next) at++;
        const { first, last } = runs[at] ?? { first: range.last + 1, last: range.last };
        if (first > next) gaps.push({ first: next, last: Math.min(first - 1, range.last) });
        next = last + 1;
      }
      for (const gap of gaps) this.damage.note("missing", gap);
      const disordered = this.damage.disordered.some(
        ({ first, last }) => first <= range.last && last >= range.first,
      );
      if (gaps.length === 0 && !disordered) this.damage.note("changed", range);
      return { link, found, erased, intact };
    });
  }

  #stateOf(seq: number) {
    const states = this.#states;
    while (this.#at > 0 && seq <= (states[this.#at]?.link.from.seq ?? 0)) this.#at--;
    while (this.#at < states.length - 1 && seq > (states[this.#at]?.link.to.seq ?? 0)) this.#at++;
    const state = states[this.#at];
    return state && seq > state.link.from.seq && seq <= state.link.to.seq ? state : undefined;
  }
}
