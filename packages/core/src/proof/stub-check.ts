import { hash } from "node:crypto";
import { erasedDigest } from "../events/chain.ts";
import { type ErasedRecord, orderOf } from "../events/erasure.ts";
import { LogRecord } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { EraseLeaf } from "./leaf.ts";
import { eventsText, type Verdict } from "./verdict.ts";

const keyOf = ({ seq, sha256, stub }: ErasedRecord): string => `${seq} ${sha256} ${stub}`;

/** Seqs as runs of consecutive ones, in ascending order. */
export function rangesOf(seqs: Iterable<number>): SeqRange[] {
  const ranges: SeqRange[] = [];
  for (const seq of [...new Set(seqs)].sort((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last?.last === seq - 1) last.last = seq;
    else ranges.push({ first: seq, last: seq });
  }
  return ranges;
}

/**
 * Checks one session's stubs against its erase leaves. A stub adds to the chain whichever digest it names, so the
 * chain alone would let anyone replace any record with a stub that says anything.
 */
export class StubCheck {
  readonly #ordered: Set<string>;
  readonly #erasedSeqs: Set<number>;
  /** The seqs of the stubs that nothing accounts for so far, by key. */
  readonly #unordered = new Map<string, number>();
  /** Stubs whose order is among the records, and has no leaf. */
  readonly #pending: number[] = [];
  /** Records that are still whole, though a leaf erased them. */
  readonly #kept: number[] = [];

  constructor(
    private readonly sessionId: string,
    leaves: readonly EraseLeaf[],
  ) {
    const records = leaves.flatMap((leaf) => leaf.records);
    this.#ordered = new Set(records.map(keyOf));
    this.#erasedSeqs = new Set(records.map(({ seq }) => seq));
  }

  get pendingCount(): number {
    return this.#pending.length;
  }

  get unorderedCount(): number {
    return this.#unordered.size;
  }

  /** Returns whether the line is a stub. */
  add(line: Buffer, seq: number): boolean {
    const sha256 = erasedDigest(line);
    if (sha256 === undefined) {
      if (this.#erasedSeqs.has(seq)) this.#kept.push(seq);
      this.addIfOrder(line, seq);
      return false;
    }
    const key = keyOf({ seq, sha256, stub: hash("sha256", line, "hex") });
    if (!this.#ordered.has(key)) this.#unordered.set(key, seq);
    return true;
  }

  /** An order with no leaf proves nothing. It only tells an erasure that awaits its seal from one that has no cause. */
  addIfOrder(line: Buffer, seq: number): void {
    if (this.#unordered.size === 0) return;
    for (const record of this.#orderedBy(new LogRecord(seq, line)))
      if (this.#unordered.delete(keyOf(record))) this.#pending.push(record.seq);
  }

  /** `isLive` says that the records were read from the service after the leaves, and so must hold nothing erased. */
  report(verdict: Verdict, isLive = false): void {
    const { sessionId } = this;
    const fail = (code: string, seqs: Iterable<number>, what: string): void => {
      for (const range of rangesOf(seqs)) verdict.failEvents(code, sessionId, range, what);
    };
    const unordered = [...this.#unordered.values()];
    fail(
      "stub_changed",
      unordered.filter((seq) => this.#erasedSeqs.has(seq)),
      "erased, but the stub is not the one that the ledger commits to",
    );
    fail(
      "stub_unordered",
      unordered.filter((seq) => !this.#erasedSeqs.has(seq)),
      "replaced by a stub, and no leaf of this session orders that",
    );
    fail(
      "erasure_pending",
      this.#pending,
      "erased by an order that is not sealed yet, so nothing proves it. After the next seal, verify the service or a new copy. If this stays, the order is forged",
    );
    if (isLive)
      fail("erasure_undone", this.#kept, "erased, the ledger says, but the service serves the content");
    else if (this.#kept.length > 0)
      verdict.notProven.push(
        `That erased content is gone. This copy is older than the erasure, and still holds ${rangesOf(this.#kept).map(eventsText).join(", ")} of session ${sessionId}.`,
      );
  }

  #orderedBy(record: LogRecord): ErasedRecord[] {
    try {
      return record.header.sessionId === this.sessionId
        ? (orderOf(record)?.records.filter(Boolean) ?? [])
        : [];
    } catch {
      // The line may be anything. If it is no well-formed order, its stubs stay unordered.
      return [];
    }
  }
}
