import { limits } from "../base/limits.ts";
import { type Amount, sumAmounts } from "../base/money.ts";
import type { CostByModel } from "../cost/cost.ts";
import { addStats, type Stats, zeroStats } from "../derived/stats/row.ts";
import type { ApprovalRow, CallRow, FileRow } from "../report/rows.ts";
import { isUnapproved, type Judgement } from "../session/rules.ts";

/** Counts by name. Where a count is by several things, the name is their JSON array. */
export type Counted = [name: string, count: number][];

/** How many distinct names each count keeps, the most frequent first, so that memory is bounded. */
const countedNamesMax = 5000;

const countNames = ["decisions", "unapproved", "files", "errors", "unpriced", "rules"] as const;
const totalNames = [
  "approvals",
  "denials",
  "unapproved",
  "file_changes",
  "ran_despite_denial",
  "guarded",
  "unguarded",
  "erased_events",
] as const;

/** The figures behind the Markdown report and the manifest's counts. Its size is bounded, and summaries merge. */
export interface ExportSummaryData {
  projects: [project: string, stats: Stats][];
  /** Absent from what a worker of an earlier release left. */
  costs?: [project: string, cost: Amount][];
  totals: Record<(typeof totalNames)[number], number>;
  counts: Record<(typeof countNames)[number], Counted>;
  /** The earliest denials and unapproved calls. */
  denials: ApprovalRow[];
  unapproved: CallRow[];
  /** Whether names were dropped from a count to keep it small. The totals are exact all the same. */
  thinned: boolean;
}

const byName = <Name extends string, T>(names: readonly Name[], make: (name: Name) => T): Record<Name, T> =>
  Object.fromEntries(names.map((name) => [name, make(name)])) as Record<Name, T>;

const mostFirst = (counts: Map<string, number>): Counted =>
  [...counts].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1));

function keepEarliest<Row extends { timestamp: number }>(rows: Row[], row: Row): void {
  const position = rows.findLastIndex(({ timestamp }) => timestamp <= row.timestamp) + 1;
  rows.splice(position, 0, row);
  rows.length = Math.min(rows.length, limits.exportListRowsMax);
}

export class ExportSummary {
  readonly #projects = new Map<string, Stats>();
  readonly #costs = new Map<string, Amount>();
  readonly #totals = byName(totalNames, () => 0);
  readonly #counts = byName(countNames, () => new Map<string, number>());
  readonly #denials: ApprovalRow[] = [];
  readonly #unapproved: CallRow[] = [];
  #thinned = false;

  session(project: string, stats: Stats): void {
    this.#projects.set(project, addStats(this.#projects.get(project) ?? zeroStats(), stats));
  }

  cost(project: string, cost: Amount & Partial<Pick<CostByModel, "models">>): void {
    const before = this.#costs.get(project);
    this.#costs.set(project, sumAmounts(before ? [before, cost] : [cost]));
    for (const { model, unpriced_tokens } of cost.models ?? [])
      if (unpriced_tokens > 0) this.#count("unpriced", JSON.stringify([model]), unpriced_tokens);
  }

  approval(row: ApprovalRow): void {
    if (row.decision === "pending") return;
    this.#totals.approvals++;
    this.#count(
      "decisions",
      JSON.stringify([row.source ?? "person", row.decided_by, row.verified, row.decision]),
    );
    if (row.decision !== "denied") return;
    this.#totals.denials++;
    keepEarliest(this.#denials, row);
  }

  call(row: CallRow, judgement: Judgement): void {
    this.#totals[row.guarded ? "guarded" : "unguarded"]++;
    if (row.rule !== null) this.#count("rules", JSON.stringify([row.rule, row.rule_action, row.guarded]));
    if (!isUnapproved(judgement)) return;
    this.#totals.unapproved++;
    if (row.ran_despite_denial) this.#totals.ran_despite_denial++;
    this.#count("unapproved", row.tool);
    keepEarliest(this.#unapproved, row);
  }

  file(project: string, { effect, path }: FileRow): void {
    if (effect !== "modified") return;
    this.#totals.file_changes++;
    this.#count("files", JSON.stringify([project, path]));
  }

  error(message: string): void {
    this.#count("errors", message);
  }

  erasedEvent(): void {
    this.#totals.erased_events++;
  }

  merge(other: ExportSummaryData): void {
    for (const [project, stats] of other.projects) this.session(project, stats);
    for (const [project, cost] of other.costs ?? []) this.cost(project, cost);
    for (const name of totalNames) this.#totals[name] += other.totals[name] ?? 0;
    for (const what of countNames)
      for (const [name, count] of other.counts[what] ?? []) this.#count(what, name, count);
    for (const row of other.denials) keepEarliest(this.#denials, row);
    for (const row of other.unapproved) keepEarliest(this.#unapproved, row);
    this.#thinned ||= other.thinned;
  }

  get data(): ExportSummaryData {
    return {
      projects: [...this.#projects],
      costs: [...this.#costs],
      totals: this.#totals,
      counts: byName(countNames, (what) => mostFirst(this.#counts[what])),
      denials: this.#denials,
      unapproved: this.#unapproved,
      thinned: this.#thinned,
    };
  }

  #count(what: (typeof countNames)[number], name: string, count = 1): void {
    const counts = this.#counts[what];
    counts.set(name, (counts.get(name) ?? 0) + count);
    if (counts.size < 2 * countedNamesMax) return;
    this.#counts[what] = new Map(mostFirst(counts).slice(0, countedNamesMax));
    this.#thinned = true;
  }
}

export const statsOfAll = ({ projects }: ExportSummaryData): Stats =>
  projects.reduce((total, [, stats]) => addStats(total, stats), zeroStats());
