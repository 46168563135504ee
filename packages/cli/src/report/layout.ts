import { formatCost, formatCount, formatDuration, plural } from "@trajectory/core";
import { markdownTable, markdownText } from "@trajectory/core/render";
import type { ApprovalRow, CallRow, Report } from "@trajectory/core/report";
import { costNotes } from "../terminal/cost.ts";
import { type Cell, fields, table } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";
import { guardWords, hasGuarding } from "./guarding.ts";

const cellCharsMax = 70;

interface Section {
  title: string;
  columns: string[];
  rows: Cell[][];
  omitted?: number;
}

function guardTotals({ guard }: Report): [string, string][] {
  if (!guard) return [];
  const [guarded, unguarded, notEnforced] = [guard.guarded, guard.unguarded, guard.not_enforced].map(
    formatCount,
  );
  return [["Guard", `${guarded} guarded, ${unguarded} not guarded, ${notEnforced} not enforced`]];
}

function totals(report: Report): [string, string][] {
  const { verified, claimed, pending } = report.decisions;
  const count = formatCount;
  return [
    ["Duration", formatDuration(report.duration)],
    ["User messages", count(report.user_messages)],
    [
      "Tool calls",
      `${count(report.tool_calls)} (${plural(report.tool_results, "result")}, ${count(report.tool_failures)} failed)`,
    ],
    [
      "Approvals",
      `${count(report.approvals_requested)} requested, ${count(report.approvals_denied)} denied, ${count(pending)} pending`,
    ],
    ["Decisions", `${count(verified)} verified, ${count(claimed)} claimed`],
    ...guardTotals(report),
    ["Ran despite denial", plural(report.calls_despite_denial, "call")],
    ["Files modified", count(report.files_modified.length)],
    ["Errors", count(report.errors)],
    [
      "Tokens",
      `${count(report.input_tokens)} in (${count(report.cache_read_tokens)} from cache), ${count(report.output_tokens)} out`,
    ],
    ["Estimated cost", formatCost(report)],
  ];
}

const eventOf = (row: { id: string; restored_away: boolean }): string =>
  row.restored_away ? `${row.id} (restored away)` : row.id;

function proofOf({ verified, source, actor }: ApprovalRow): string | null {
  if (source === null) return null;
  return verified ? "verified" : `${source === "rule" ? "a rule, " : ""}claimed by ${actor}`;
}

const resultOf = (row: CallRow): string => (row.not_run ? "not run" : row.status.replace("_", " "));

/** The report of an older server lacks some lists, and `requested`. */
function calls(title: string, rows: CallRow[] = [], omitted = 0): Section {
  const anyDiffers = rows.some(({ requested }) => typeof requested === "string");
  const columns = ["Event", "Tool", "Call", "Result", "Approval", ...(anyDiffers ? ["Request"] : [])];
  return {
    title,
    columns,
    omitted,
    rows: rows.map((row) => [
      eventOf(row),
      row.tool,
      row.summary,
      resultOf(row),
      row.approval,
      ...(anyDiffers ? [row.requested] : []),
    ]),
  };
}

function ruleSections(report: Report): Section[] {
  if (!hasGuarding(report)) return [];
  const section = (title: string, list: "rule_matches" | "not_enforced" | "unguarded_calls"): Section => ({
    title,
    columns: ["Event", "Tool", "Call", "Rule", "Action", "Guard", "Result"],
    omitted: report.omitted[list],
    rows: report[list].map((row) => [
      eventOf(row),
      row.tool,
      row.summary,
      row.rule,
      row.rule_action,
      guardWords(row),
      resultOf(row),
    ]),
  });
  return [
    section("Decided by a rule", "rule_matches"),
    section("Rules not enforced", "not_enforced"),
    section("Calls never guarded", "unguarded_calls"),
  ];
}

function sections(report: Report): Section[] {
  const { omitted } = report;
  const despiteDenial = new Set(report.ran_despite_denial);
  const time = (ms: number | null): Cell => (ms === null ? null : formatDuration(ms));
  const all: Section[] = [
    {
      title: "Approvals",
      columns: ["Event", "Time", "Tool", "Request", "Decision", "By", "Proof", "Reason"],
      rows: report.approvals.map((row) => [
        eventOf(row),
        formatTime(row.timestamp),
        row.tool,
        row.summary,
        row.decision,
        row.decided_by,
        proofOf(row),
        row.reason,
      ]),
      omitted: omitted.approvals,
    },
    ...ruleSections(report),
    {
      title: "Files",
      columns: ["Path", "Modified", "Unapproved", "Failed", "Unknown", "Despite denial"],
      rows: report.files.map((file) => [
        file.path,
        file.modified,
        file.unapproved,
        file.failed,
        file.unknown,
        despiteDenial.has(file.path) ? "yes" : "no",
      ]),
    },
    calls("Calls without approval", report.unapproved_calls, omitted.unapproved_calls),
    calls("Effect unknown", report.effect_unknown, omitted.effect_unknown),
    calls("Unclassified calls", report.unclassified_calls, omitted.unclassified_calls),
    {
      title: "Failures",
      columns: ["Event", "Tool", "Call", "Message"],
      rows: report.failures.map((row) => [eventOf(row), row.tool, row.summary, row.message]),
      omitted: omitted.failures,
    },
    {
      title: "Errors",
      columns: ["Event", "Time", "Code", "Message"],
      rows: report.error_events.map((row) => [
        eventOf(row),
        formatTime(row.timestamp),
        row.code,
        row.message,
      ]),
      omitted: omitted.error_events,
    },
    {
      title: "Tools",
      columns: ["Tool", "Calls", "Failed", "Total", "Mean", "Longest"],
      rows: report.tools.map((tool) => [
        tool.tool,
        tool.calls,
        tool.failures,
        time(tool.timed ? tool.total_ms : null),
        time(tool.mean_ms),
        time(tool.max_ms),
      ]),
    },
    {
      title: "Tokens",
      columns: ["Model", "Input", "From cache", "Output", "Cost"],
      rows: report.models.map((row) => [
        row.model ?? "not named",
        row.input_tokens,
        row.cache_read_tokens,
        row.output_tokens,
        formatCost(row),
      ]),
    },
  ];
  return all.filter(({ rows }) => rows.length > 0);
}

const more = (omitted = 0): string => (omitted > 0 ? `\nAnd ${formatCount(omitted)} more.` : "");

export function reportText(report: Report): string {
  const prose = new Set(["Request", "Reason", "Call", "Message"]);
  const parts = sections(report).map(({ title, columns, rows, omitted }) => {
    const layout = columns.map((name, at) => ({
      title: name.toUpperCase(),
      value: (row: Cell[]) => row[at],
      ...(prose.has(name) && { charsMax: cellCharsMax }),
      ...(typeof rows[0]?.[at] === "number" && { align: "right" as const }),
    }));
    return `${title}\n${table(rows, layout)}${more(omitted)}`;
  });
  const notes = costNotes(report.prices_as_of, report.models).join("\n");
  return [fields([["Session", report.session_id], ...totals(report)]), ...parts, notes].join("\n\n");
}

export function reportMarkdown(report: Report): string {
  const parts = sections(report).map(
    ({ title, columns, rows, omitted }) => `## ${title}\n\n${markdownTable(columns, rows)}${more(omitted)}`,
  );
  return [
    `# Audit report: ${markdownText(report.session_id)}`,
    markdownTable(["Measure", "Value"], totals(report)),
    ...parts,
    ...costNotes(report.prices_as_of, report.models).map(markdownText),
  ]
    .map((part) => part.trimEnd())
    .join("\n\n");
}
