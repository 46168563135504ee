import { plural } from "../base/units.ts";
import { inPeriod } from "../events/period.ts";
import type { RecordHeader } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { Folder } from "../proof/folder.ts";
import { parseLeaf } from "../proof/leaf.ts";
import type { Manifest } from "../proof/manifest.ts";
import type { Place } from "../report/rows.ts";
import { bundleFiles } from "./layout.ts";
import { isDatedEarly, isDatedLate } from "./misdated.ts";
import { textLines } from "./verify-leaves.ts";

/** Decides which rows are in a bundle's tables, and counts those that an auditor could otherwise miss. */
export class Omissions {
  readonly #unjoined = { result: 0, decision: 0, change: 0, command: 0 };
  readonly #dated = { before: 0, after: 0 };
  /** By session, the records so far that were sealed in the period. */
  readonly #sealedInPeriod = new Map<string, SeqRange[]>();
  #ofOtherPeriods = 0;

  private constructor(
    private readonly filter: Manifest["filter"],
    private readonly aheadAt: readonly number[],
    /** By session, the leaves whose records are still to come, the newest first. */
    private readonly leaves: ReadonlyMap<string, { lastSeq: number; time: number }[]>,
  ) {}

  static async of(folder: Folder, { filter, ledgerAheadAt = [] }: Manifest): Promise<Omissions> {
    const leaves = new Map<string, { lastSeq: number; time: number }[]>();
    for await (const text of textLines(folder, bundleFiles.leaves)) {
      const leaf = parseLeaf(text);
      if (leaf?.type !== "seal") continue;
      if (!leaves.has(leaf.sessionId)) leaves.set(leaf.sessionId, []);
      leaves.get(leaf.sessionId)?.push({ lastSeq: leaf.to.seq, time: leaf.time });
    }
    for (const ofSession of leaves.values()) ofSession.reverse();
    return new Omissions(filter, ledgerAheadAt, leaves);
  }

  /** Notes whether a record was sealed in the period. Where its leaf is misdated, its time of arrival decides. */
  add({ sessionId, seq, receivedAt }: RecordHeader): void {
    const leaves = this.leaves.get(sessionId) ?? [];
    while ((leaves.at(-1)?.lastSeq ?? seq) < seq) leaves.pop();
    const time = leaves.at(-1)?.time ?? receivedAt;
    // A leaf that is dated before an arrival may be right: the wrong clock may have been the writer's.
    const times = isDatedLate(time, receivedAt, this.aheadAt)
      ? [receivedAt]
      : isDatedEarly(time, receivedAt)
        ? [time, receivedAt]
        : [time];
    if (!times.some((one) => inPeriod(this.filter, one))) return;
    const ranges = this.#sealedInPeriod.get(sessionId) ?? [];
    const last = ranges.at(-1);
    if (last?.last === seq - 1) last.last = seq;
    else ranges.push({ first: seq, last: seq });
    this.#sealedInPeriod.set(sessionId, ranges);
  }

  /** Whether the row is in the tables. One that an auditor might expect there, and is not, is counted. */
  admits(row: Place): boolean {
    if (this.#inPeriod(row)) return true;
    if (this.filter.by === "received") this.#ofOtherPeriods++;
    else if (this.#wasSealedInPeriod(row))
      this.#dated[row.timestamp < (this.filter.from ?? 0) ? "before" : "after"]++;
    return false;
  }

  unjoined(kind: "result" | "decision" | "change" | "command", place: Place): void {
    if (this.#inPeriod(place)) this.#unjoined[kind]++;
  }

  *statements(): Generator<string> {
    const { result, decision, change, command } = this.#unjoined;
    if (result + decision > 0)
      yield `Some events could not be joined to a call or request, which may be before the period or far behind a fork: ${plural(result, "result")} and ${plural(decision, "decision")}. A csv export reads whole sessions.`;
    if (change > 0)
      yield `An approval or denial may be missing from ${plural(change, "row")} of files.csv, in sessions whose start is before the period or far behind a fork. A csv export reads whole sessions.`;
    if (command > 0)
      yield `An approval or denial may be missing from ${plural(command, "row")} of commands.csv, in sessions whose start is before the period or far behind a fork. A session's report reads all of it.`;
    for (const [side, count] of Object.entries(this.#dated))
      if (count > 0)
        yield `The tables leave out ${plural(count, "row")} sealed in the period but dated ${side} it. A bundle --by received lists every row.`;
    if (this.#ofOtherPeriods > 0)
      yield `The tables leave out ${plural(this.#ofOtherPeriods, "row")} whose events the bundle holds, but which arrived outside the period.`;
  }

  #wasSealedInPeriod({ session_id, seq }: Place): boolean {
    return (
      this.#sealedInPeriod.get(session_id)?.some(({ first, last }) => seq >= first && seq <= last) === true
    );
  }

  #inPeriod(place: Place): boolean {
    return this.filter.by === "received"
      ? this.#wasSealedInPeriod(place)
      : inPeriod(this.filter, place.timestamp);
  }
}
