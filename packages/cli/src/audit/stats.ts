import { formatCount } from "@trajectory/core";
import type { Stats, TeamStats } from "@trajectory/core/derived";
import { type Column, table } from "../terminal/table.ts";

const shown: [title: string, name: keyof Stats][] = [
  ["SESSIONS", "sessions"],
  ["EVENTS", "events"],
  ["CALLS", "tool_calls"],
  ["DENIALS", "approvals_denied"],
  ["ERRORS", "errors"],
  ["TOKENS IN", "input_tokens"],
  ["TOKENS OUT", "output_tokens"],
];

const countColumns = shown.map(
  ([title, name]): Column<Stats> => ({ title, align: "right", value: (stats) => formatCount(stats[name]) }),
);

function tableBy<Row extends Stats>(title: string, rows: Row[], value: (row: Row) => string): string {
  return table(rows, [{ title, value }, ...countColumns]);
}

export function describeStats({ totals, days, projects, actors }: TeamStats): string {
  if (totals.events === 0) return "There are no events in this period.";
  return [
    tableBy("DAY (UTC)", [...days, { day: "Total", ...totals }], ({ day }) => day),
    tableBy("PROJECT", projects, ({ project }) => project),
    tableBy("ACTOR", actors, ({ actor }) => actor),
  ].join("\n\n");
}
