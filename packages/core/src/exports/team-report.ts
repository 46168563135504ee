import { limits } from "../base/limits.ts";
import { estimateNote, formatCost, sumAmounts } from "../base/money.ts";
import { formatCount } from "../base/text.ts";
import { plural } from "../base/units.ts";
import { priceLine } from "../cost/cost.ts";
import { priceTable } from "../cost/rates.ts";
import { isoTime } from "../render/audit-tables.ts";
import type { Cell } from "../render/csv.ts";
import { markdownTable, markdownText } from "../render/markdown.ts";
import type { TeamExport } from "./export.ts";
import { type Counted, type ExportSummaryData, statsOfAll } from "./export-summary.ts";

const minute = (ms: number): string => (isoTime(ms) ?? "").slice(0, 16).replace("T", " ");

/** A table of the first rows, saying how many more there are. */
function listed(columns: string[], rows: Cell[][], total = rows.length): string {
  if (total === 0) return "None.";
  const shown = rows.slice(0, limits.exportListRowsMax);
  const cells = shown.map((row) => row.map((cell) => (typeof cell === "number" ? formatCount(cell) : cell)));
  const more =
    total > shown.length
      ? `\n\nAnd ${formatCount(total - shown.length)} more. The csv export has them all.`
      : "";
  return markdownTable(columns, cells).trimEnd() + more;
}

function decisions(counted: Counted, source: string): string {
  const rows = new Map<string, { cells: Cell[]; allowed: number; denied: number; other: number }>();
  for (const [name, count] of counted) {
    const [by, who, verified, decision] = JSON.parse(name) as [string, string | null, boolean, string];
    if (by !== source) continue;
    const row = rows.get(`${verified} ${who}`) ?? {
      cells: [who ?? "not named", verified ? "verified" : "claimed by the agent"],
      allowed: 0,
      denied: 0,
      other: 0,
    };
    row[decision === "allowed" || decision === "denied" ? decision : "other"] += count;
    rows.set(`${verified} ${who}`, row);
  }
  return listed(
    ["Decided by", "Evidence", "Allowed", "Denied", "Other"],
    [...rows.values()].map(({ cells, allowed, denied, other }) => [...cells, allowed, denied, other]),
  );
}

function rules(counted: Counted): string[] {
  const rows = counted.map(([name, count]) => {
    const [rule, action, guarded] = JSON.parse(name) as [string, string, boolean];
    return [rule, action, guarded ? "enforced" : "not enforced: the calls were never guarded", count];
  });
  return rows.length > 0 ? ["## Rules", listed(["Rule", "Action", "Guard", "Calls"], rows)] : [];
}

function scope({ filter, createdAt, actor }: TeamExport): string {
  const { from, to, by, project, type, q } = filter;
  const period = `${from === null ? "From the beginning" : `From ${minute(from)}`} up to ${minute(to ?? createdAt)}`;
  const narrowed = Object.entries({ project, actor: filter.actor, type: type?.join(", "), text: q }).filter(
    ([, value]) => value !== undefined,
  );
  return [
    `${period}, by ${by === "event" ? "the events' own time" : "the time received"}. Times are UTC.`,
    ...narrowed.map(([name, value]) => `Only ${name}: ${markdownText(value ?? "")}.`),
    `Made for ${markdownText(actor)} at ${minute(createdAt)}. An event that forks inherited counts once, where it happened.`,
  ].join(" ");
}

/** It comes before the figures, since an erased denial or command would otherwise read as none. */
function erasedNote(count: number): string[] {
  if (count === 0) return [];
  return [
    `**The details of ${plural(count, "erased event")} are unknown.** Their denials, failures, risky calls, file changes, tokens and cost may be missing below.`,
  ];
}

/** The team's audit report, short enough to read in five minutes. */
export function teamReport(started: TeamExport, summary: ExportSummaryData): string {
  const { totals, counts, projects } = summary;
  const all = statsOfAll(summary);
  const costs = new Map(summary.costs);
  const figures: Cell[][] = [
    ["Sessions", all.sessions],
    ["Events", all.events],
    ["User messages", all.user_messages],
    ["Tool calls", all.tool_calls],
    ["Failed calls", all.tool_failures],
    ["Approvals requested", all.approvals_requested],
    ["Denials", totals.denials],
    ["Risky calls with no approval", totals.unapproved],
    ["Calls that ran despite a denial", totals.ran_despite_denial],
    ["Guarded calls", totals.guarded],
    ["Calls never guarded", totals.unguarded],
    ["File changes", totals.file_changes],
    ["Errors", all.errors],
    ["Input tokens", all.input_tokens],
    ["Output tokens", all.output_tokens],
    ["Estimated cost", formatCost(sumAmounts([...costs.values()]))],
  ];
  const denials = summary.denials.map((row) => [
    minute(row.timestamp),
    row.session_id,
    row.tool,
    row.summary,
    row.decided_by,
    row.reason,
  ]);
  const unapproved = summary.unapproved.map((row) => [
    minute(row.timestamp),
    row.session_id,
    row.tool,
    row.summary,
    row.ran_despite_denial
      ? "ran despite a denial"
      : row.requested === null
        ? row.status
        : `${row.status}, but the request was for: ${row.requested}`,
  ]);
  const tokens = projects
    .toSorted(([, a], [, b]) => b.input_tokens - a.input_tokens)
    .map(([project, stats]) => [
      project,
      stats.sessions,
      stats.input_tokens,
      stats.cache_read_tokens,
      stats.output_tokens,
      formatCost(costs.get(project)),
    ]);
  const unpriced = counts.unpriced.map(([name, count]) => {
    const [model] = JSON.parse(name) as [string | null];
    return [model ?? "not named", count, model && priceLine(model)];
  });
  const blocks = [
    "# Audit report",
    scope(started),
    ...erasedNote(totals.erased_events),
    "## Totals",
    listed(["What", "Count"], figures),
    "## Approvals by person",
    decisions(counts.decisions, "person"),
    "## Approvals by rule",
    decisions(counts.decisions, "rule"),
    ...rules(counts.rules),
    "## Denials",
    listed(["Time", "Session", "Tool", "Request", "Denied by", "Reason"], denials, totals.denials),
    "## Risky calls with no approval",
    "These wrote files or ran commands with no approval on record. Some agents record only denials.",
    listed(["Tool", "Calls"], counts.unapproved),
    ...(totals.unapproved > 0
      ? [listed(["Time", "Session", "Tool", "Call", "Outcome"], unapproved, totals.unapproved)]
      : []),
    "## Files changed",
    listed(
      ["Project", "File", "Changes"],
      counts.files.map(([name, count]) => [...(JSON.parse(name) as string[]), count]),
    ),
    "## Errors",
    listed(["Message", "Times"], counts.errors),
    "## Tokens",
    listed(["Project", "Sessions", "Input", "Of it from cache", "Output", "Estimated cost"], tokens),
    `Cost is ${estimateNote(priceTable.date)}.`,
    ...(unpriced.length > 0
      ? [listed(["Model with no price", "Tokens left out", "Line for prices in the config"], unpriced)]
      : []),
    ...(summary.thinned
      ? [
          "There were too many different files or messages to count each, so those lists are of the most frequent, and may count low. The totals are exact.",
        ]
      : []),
  ];
  return `${blocks.join("\n\n")}\n`;
}
