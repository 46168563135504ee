import { type Amount, formatCost, formatCount, plural } from "@trajectory/core";
import type { Stats, TeamStats } from "@trajectory/core/derived";
import { costNotes } from "../terminal/cost.ts";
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

const costColumn: Column<Amount> = { title: "EST. COST", align: "right", value: formatCost };

function tableBy<Row extends Stats & Amount>(
  title: string,
  rows: Row[],
  value: (row: Row) => string,
): string {
  return table<Row>(rows, [{ title, value }, ...countColumns, costColumn]);
}

export function describeStats({
  totals,
  days,
  projects,
  actors,
  models = [],
  prices_as_of,
}: TeamStats): string {
  if (totals.events === 0) return "There are no events in this period.";
  return [
    tableBy("DAY (UTC)", [...days, { day: "Total", ...totals }], ({ day }) => day),
    tableBy("PROJECT", projects, ({ project }) => project),
    tableBy("ACTOR", actors, ({ actor }) => actor),
    models.length > 0 &&
      table(models, [
        { title: "MODEL", value: ({ model }) => model ?? "not named" },
        { title: "TOKENS IN", align: "right", value: ({ input_tokens }) => formatCount(input_tokens) },
        { title: "TOKENS OUT", align: "right", value: ({ output_tokens }) => formatCount(output_tokens) },
        costColumn,
      ]),
    totals.erased_events &&
      `The failures, denials, tokens and cost of ${plural(totals.erased_events, "erased event")} are unknown, and are not counted.`,
    costNotes(prices_as_of, models).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
