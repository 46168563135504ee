import type { Report } from "@trajectory/core/report";
import type { Need } from "./gate-gaps.ts";

interface Measure {
  flag: string;
  description: string;
  /** A fraction from 0 to 1, not a count. */
  rate?: true;
  dollars?: true;
  /** What it is measured from, where a log may lack that. */
  needs?: Need;
  /** Null if it is not known. */
  of(report: Report): number | null;
  /** Whether the true figure may be higher, so that it can break a limit but cannot be said to keep it. */
  isFloor?(report: Report): boolean;
}

// A claim and a verified decision may both deny one request, and a denial may come without a request.
const fraction = (part: number, whole: number): number => (part === 0 ? 0 : part / Math.max(part, whole));

export const measures: readonly Measure[] = [
  { flag: "--max-errors", description: "error events", of: (report) => report.errors },
  { flag: "--max-tool-calls", description: "tool calls", of: (report) => report.tool_calls },
  { flag: "--max-tool-failures", description: "failed tool results", of: (report) => report.tool_failures },
  {
    flag: "--max-failure-rate",
    description: "fraction of tool results that failed",
    rate: true,
    of: (report) => fraction(report.tool_failures, report.tool_results),
  },
  {
    flag: "--max-denial-rate",
    description: "fraction of approval requests that were denied",
    rate: true,
    needs: "decisions",
    of: (report) => fraction(report.approvals_denied, report.approvals_requested),
  },
  {
    flag: "--max-despite-denial",
    description: "calls that succeeded after a denial",
    needs: "decisions",
    of: (report) => report.calls_despite_denial,
  },
  {
    flag: "--max-unapproved",
    description: "writing calls and commands that nothing allowed",
    needs: "decisions",
    of: (report) => report.unapproved_calls.length + report.omitted.unapproved_calls,
  },
  {
    flag: "--max-unguarded",
    description: "calls that the guard never checked",
    needs: "guard",
    of: (report) => report.guard?.unguarded ?? null,
  },
  {
    flag: "--max-not-enforced",
    description: "unguarded calls that match a deny, ask or notify rule",
    needs: "guard",
    of: (report) => report.guard?.not_enforced ?? null,
  },
  {
    flag: "--max-tokens",
    description: "input and output tokens",
    needs: "usage",
    of: (report) => report.input_tokens + report.output_tokens,
  },
  {
    flag: "--max-cost",
    description: "dollars, estimated at list prices",
    dollars: true,
    needs: "prices",
    of: (report) => report.cost_usd ?? null,
    isFloor: (report) => report.unpriced_tokens > 0,
  },
  {
    flag: "--max-files",
    description: "files modified",
    needs: "files",
    of: (report) => report.files_modified.length,
  },
];

export interface Check {
  check: string;
  limit: number | string[];
  /** The measure, which is null if it is not known, or the paths that break the rule. */
  actual: number | string[] | null;
  passed: boolean;
  /** Set if it passed only because the measure is not known in full. That is left to `--strict`. */
  judged?: false;
}

export type Rule = (report: Report) => Check;

export function limitRule({ flag, of, isFloor }: Measure, limit: number): Rule {
  return (report) => {
    const actual = of(report);
    const passed = (actual ?? 0) <= limit;
    const isOpen = passed && (actual === null || isFloor?.(report));
    return { check: flag, limit, actual, passed, ...(isOpen && { judged: false }) };
  };
}

/** A write whose outcome is not known may have happened, so its path counts as touched. */
export function pathRule(flag: string, patterns: string[], breaks: (path: string) => boolean): Rule {
  return ({ files }) => {
    const touched = files.filter(({ modified, unknown }) => modified + unknown > 0).map(({ path }) => path);
    const actual = touched.filter(breaks);
    return { check: flag, limit: patterns, actual, passed: actual.length === 0 };
  };
}
