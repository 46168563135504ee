import { formatCount } from "@trajectory/core";
import type { CallRow, Report } from "@trajectory/core/report";
import { table } from "../terminal/table.ts";

/** What the gate says of a session's rules: its counts, and the first calls that a rule decided or never saw. */
export type Guarding = Report["guard"] & {
  calls: Pick<CallRow, "id" | "tool" | "summary" | "guarded" | "outage" | "rule" | "rule_action">[];
  omitted: number;
};

const callsShownMax = 25;

/** A session that no guard saw and no rule matches has only unguarded calls, which is worth no list unless asked. */
export const hasGuarding = ({ guard }: Report): boolean =>
  guard !== undefined && guard.guarded + guard.outage + guard.not_enforced > 0;

export function guardingOf(report: Report): Guarding {
  const { guard, not_enforced, rule_matches, unguarded_calls, omitted } = report;
  const flagged = new Set(not_enforced.map(({ seq }) => seq));
  const isAllow = (row: CallRow): boolean => row.rule_action === "allow";
  const calls = [
    ...not_enforced,
    ...rule_matches.filter((row) => !isAllow(row)),
    ...unguarded_calls.filter(({ seq }) => !flagged.has(seq)),
    ...rule_matches.filter(isAllow),
  ]
    .slice(0, callsShownMax)
    .map(({ id, tool, summary, guarded, outage, rule, rule_action }) => {
      return { id, tool, summary, guarded, outage, rule, rule_action };
    });
  return {
    ...guard,
    calls,
    omitted: guard.unguarded + rule_matches.length + omitted.rule_matches - calls.length,
  };
}

export function guardWords({ guarded, outage, rule_action }: Guarding["calls"][number]): string {
  if (guarded) return "guarded";
  const words = rule_action === null || rule_action === "allow" ? "not guarded" : "not enforced";
  return outage ? `${words} (outage)` : words;
}

/** Empty if there is nothing to show. */
export function describeGuarding(sessions: { sessionId: string; guard?: Guarding }[]): string {
  const rows = sessions.flatMap(({ sessionId, guard }) =>
    (guard?.calls ?? []).map((call) => ({ sessionId, ...call })),
  );
  if (rows.length === 0) return "";
  const omitted = sessions.reduce((sum, { guard }) => sum + (guard?.omitted ?? 0), 0);
  const list = table(rows, [
    { title: "SESSION", value: (row) => row.sessionId },
    { title: "EVENT", value: (row) => row.id },
    { title: "RULE", value: (row) => row.rule },
    { title: "ACTION", value: (row) => row.rule_action },
    { title: "GUARD", value: guardWords },
    { title: "CALL", value: (row) => `${row.tool} ${row.summary}`, charsMax: 70 },
  ]);
  return `${list}${omitted > 0 ? `\nAnd ${formatCount(omitted)} more, which the report has.` : ""}\n\n`;
}
