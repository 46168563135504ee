import { asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import type { LogRecord } from "../events/record.ts";
import type { Restore, SeqRange } from "../events/timeline.ts";
import type { Folder } from "../proof/folder.ts";
import type { History } from "../proof/histories.ts";
import { recordsIn } from "./records.ts";

/** A run of records that a fork has from the ancestor in which they happened. */
interface Inheritance extends SeqRange {
  ancestor: string;
}

/**
 * What a bundle's report must know of each session before its first record: its restores, which take earlier
 * records off the active line, and for a fork the records that it inherited. A bundle holds those only once, in
 * the session where they happened.
 */
export class Lineage {
  readonly #restores = new Map<string, Restore[]>();
  readonly #forks = new Map<string, { parent: string; after: number }>();
  /** The inherited records that forks need, by ancestor and seq. Those of no use to a report stay undefined. */
  readonly #wanted = new Map<string, Map<number, LogRecord | undefined>>();
  #bytes = 0;

  static async read(folder: Folder): Promise<Lineage> {
    const lineage = new Lineage();
    for await (const records of recordsIn(folder)) for (const record of records) lineage.#note(record);
    if (lineage.#forks.size > 0) await lineage.#keepInherited(folder);
    return lineage;
  }

  /** The session's own restores, after those that it inherited. */
  restoresOf(sessionId: string): Restore[] {
    const inherited = this.#inheritances(sessionId, Number.POSITIVE_INFINITY).flatMap(({ ancestor, last }) =>
      (this.#restores.get(ancestor) ?? []).filter(([seq]) => seq <= last),
    );
    return [...inherited, ...(this.#restores.get(sessionId) ?? [])];
  }

  /** The calls, results, approvals and restores just before a fork's first own record, in order. */
  *inheritedBy(sessionId: string): Generator<LogRecord> {
    for (const { ancestor, first, last } of this.#inheritances(sessionId)) {
      for (let seq = first; seq <= last; seq++) {
        const record = this.#wanted.get(ancestor)?.get(seq);
        if (record) yield record;
      }
    }
  }

  /** Whether the session's records in the bundle, after `inheritedBy`, tell all that happened in it. */
  isWhole(sessionId: string, sessions: ReadonlyMap<string, History>): boolean {
    if (sessions.get(sessionId)?.from.seq === 0) return true;
    const runs = this.#inheritances(sessionId);
    const isThere = ({ ancestor, first, last }: Inheritance): boolean => {
      const history = sessions.get(ancestor);
      return history !== undefined && !history.purged && history.from.seq < first && history.to.seq >= last;
    };
    return runs[0]?.first === 1 && runs.every(isThere) && this.#bytes <= limits.reportInheritedBytesMax;
  }

  #note(record: LogRecord): void {
    const { type, sessionId } = record.header;
    if (type === "session.restored") {
      const known = this.#restores.get(sessionId) ?? [];
      known.push([record.seq, record.event.toSeq ?? record.seq - 1]);
      this.#restores.set(sessionId, known);
    }
    const parent =
      type === "session.forked" && record.event.verified && asString(record.event.data.parentSessionId);
    if (parent) this.#forks.set(sessionId, { parent, after: record.seq - 1 });
  }

  async #keepInherited(folder: Folder): Promise<void> {
    for (const fork of this.#forks.keys()) {
      for (const { ancestor, first, last } of this.#inheritances(fork)) {
        const seqs = this.#wanted.get(ancestor) ?? new Map<number, LogRecord | undefined>();
        for (let seq = first; seq <= last; seq++) seqs.set(seq, undefined);
        this.#wanted.set(ancestor, seqs);
      }
    }
    for await (const records of recordsIn(folder)) {
      for (const record of records) {
        const { type, sessionId } = record.header;
        const seqs = this.#wanted.get(sessionId);
        if (!seqs?.has(record.seq) || !(type.startsWith("tool.") || type === "session.restored")) continue;
        this.#bytes += record.bytes.length;
        if (this.#bytes > limits.reportInheritedBytesMax) return;
        seqs.set(record.seq, record.detached());
      }
    }
  }

  /** The last `count` records that a fork inherited, the oldest first. */
  #inheritances(sessionId: string, count: number = limits.reportInheritedEventsMax): Inheritance[] {
    const runs: Inheritance[] = [];
    let fork = this.#forks.get(sessionId);
    let last = fork?.after ?? 0;
    const floor = Math.max(0, last - count);
    // Bound the walk by the number of forks, since a bundle could claim a cycle of parents.
    for (let steps = this.#forks.size; fork && last > floor && steps > 0; steps--) {
      const ancestor = fork.parent;
      fork = this.#forks.get(ancestor);
      const first = Math.max(floor, fork?.after ?? 0) + 1;
      if (first <= last) runs.push({ ancestor, first, last });
      last = Math.min(last, first - 1);
    }
    return runs.reverse();
  }
}
