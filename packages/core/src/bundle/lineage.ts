import type { LogRecord } from "../events/record.ts";
import type { Restore, SeqRange } from "../events/timeline.ts";
import { asString } from "../json/value.ts";
import type { Folder } from "../proof/folder.ts";
import { proofLimits } from "../proof/limits.ts";
import { recordsIn } from "./records.ts";

/** A run of records that a fork has from one ancestor. */
interface Inheritance extends SeqRange {
  ancestor: string;
}

/**
 * What a bundle's sessions need to know before their first record: the restores, which change how earlier
 * records stand, and what each fork inherited. A bundle has that once, with the session where it happened.
 */
export class Lineage {
  readonly #restores = new Map<string, Restore[]>();
  readonly #forks = new Map<string, { parent: string; after: number }>();
  readonly #kept = new Map<string, LogRecord[]>();

  static async read(folder: Folder): Promise<Lineage> {
    const lineage = new Lineage();
    for await (const records of recordsIn(folder)) for (const record of records) lineage.#note(record);
    if (lineage.#forks.size > 0) await lineage.#keepInherited(folder);
    return lineage;
  }

  /** The session's own restores, after those that it inherited. */
  restoresOf(sessionId: string): Restore[] {
    const inherited = this.#inheritances(sessionId).flatMap(({ ancestor, last }) =>
      (this.#restores.get(ancestor) ?? []).filter(([seq]) => seq <= last),
    );
    return [...inherited, ...(this.#restores.get(sessionId) ?? [])];
  }

  /** The calls, results, approvals and restores just before a fork's first own record, in order. */
  inheritedBy(sessionId: string): LogRecord[] {
    return this.#nearest(sessionId).flatMap(({ ancestor, first, last }) =>
      (this.#kept.get(ancestor) ?? []).filter(({ seq }) => seq >= first && seq <= last),
    );
  }

  #note(record: LogRecord): void {
    const { type, sessionId } = record.header;
    if (type === "session.restored")
      add(this.#restores, sessionId, [record.seq, record.event.toSeq ?? record.seq - 1]);
    const parent =
      type === "session.forked" && record.event.verified && asString(record.event.data.parentSessionId);
    if (parent) this.#forks.set(sessionId, { parent, after: record.seq - 1 });
  }

  async #keepInherited(folder: Folder): Promise<void> {
    const wanted = new Map<string, SeqRange[]>();
    for (const fork of this.#forks.keys())
      for (const run of this.#nearest(fork)) add(wanted, run.ancestor, run);
    let bytes = 0;
    for await (const records of recordsIn(folder)) {
      for (const record of records) {
        const { type, sessionId } = record.header;
        if (!type.startsWith("tool.") && type !== "session.restored") continue;
        if (!wanted.get(sessionId)?.some(({ first, last }) => record.seq >= first && record.seq <= last))
          continue;
        bytes += record.bytes.length;
        if (bytes > proofLimits.inheritedBytesMax) return;
        add(this.#kept, sessionId, record.detached());
      }
    }
  }

  #nearest(sessionId: string): Inheritance[] {
    const first = (this.#forks.get(sessionId)?.after ?? 0) - proofLimits.inheritedRecordsMax + 1;
    return this.#inheritances(sessionId).map((run) => ({ ...run, first }));
  }

  /** The oldest ancestor first. An ancestor's own records start after its fork point, so the runs cannot overlap. */
  #inheritances(sessionId: string): Inheritance[] {
    const runs: Inheritance[] = [];
    let last = Number.POSITIVE_INFINITY;
    // No session is its own ancestor, but the bound does not rest on that.
    for (
      let fork = this.#forks.get(sessionId);
      fork && runs.length < this.#forks.size;
      fork = this.#forks.get(fork.parent)
    ) {
      last = Math.min(last, fork.after);
      runs.push({ ancestor: fork.parent, first: 1, last });
    }
    return runs.reverse();
  }
}

function add<T>(lists: Map<string, T[]>, name: string, item: T): void {
  const list = lists.get(name);
  if (list) list.push(item);
  else lists.set(name, [item]);
}
