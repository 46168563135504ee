import { plural } from "../base/units.ts";
import { inPeriod } from "../events/period.ts";
import type { Folder } from "../proof/folder.ts";
import { parseLeaf } from "../proof/leaf.ts";
import type { Manifest } from "../proof/manifest.ts";
import type { Place } from "../report/rows.ts";
import { bundleFiles } from "./layout.ts";
import { textLines } from "./verify-leaves.ts";

/** Decides which rows are in a bundle's tables, and counts those that an auditor could otherwise miss. */
export class Omissions {
  readonly #unjoined = { result: 0, decision: 0, change: 0 };
  readonly #dated = { before: 0, after: 0 };

  private constructor(
    private readonly filter: Manifest["filter"],
    /** How far each session was sealed when the period ended. */
    private readonly sealedSeqs: ReadonlyMap<string, number>,
  ) {}

  static async of(folder: Folder, { filter }: Manifest): Promise<Omissions> {
    const sealedSeqs = new Map<string, number>();
    for await (const text of textLines(folder, bundleFiles.leaves)) {
      const leaf = parseLeaf(text);
      if (leaf?.type === "seal" && inPeriod(filter, leaf.time)) sealedSeqs.set(leaf.sessionId, leaf.to.seq);
    }
    return new Omissions(filter, sealedSeqs);
  }

  /** Whether the row is in the tables. One that was sealed in the period, and is not, is counted. */
  admits(row: Place): boolean {
    if (this.#inPeriod(row)) return true;
    if (row.seq <= (this.sealedSeqs.get(row.session_id) ?? 0))
      this.#dated[row.timestamp < (this.filter.from ?? 0) ? "before" : "after"]++;
    return false;
  }

  unjoined(kind: "result" | "decision" | "change", place: Place): void {
    if (this.#inPeriod(place)) this.#unjoined[kind]++;
  }

  *statements(): Generator<string> {
    const { result, decision, change } = this.#unjoined;
    if (result + decision > 0)
      yield `Some events could not be joined to a call or request, which may be before the period or far behind a fork: ${plural(result, "result")} and ${plural(decision, "decision")}. A csv export reads whole sessions.`;
    if (change > 0)
      yield `An approval or denial may be missing from ${plural(change, "row")} of files.csv, in sessions whose start is before the period or far behind a fork. A csv export reads whole sessions.`;
    for (const [side, count] of Object.entries(this.#dated))
      if (count > 0)
        yield `The tables leave out ${plural(count, "row")} sealed in the period but dated ${side} it. A bundle --by received lists every row.`;
  }

  /** By time received, the bundle's records are the period. By the events' own time they run on until now. */
  #inPeriod({ timestamp }: Place): boolean {
    return this.filter.by === "received" || inPeriod(this.filter, timestamp);
  }
}
