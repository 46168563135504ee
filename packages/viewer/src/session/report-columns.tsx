import { formatCost, formatCount, formatDuration, limits, truncate } from "@trajectory/core";
import type { Place } from "@trajectory/core/report";
import type { VNode } from "preact";
import { sessionLink } from "../address.ts";
import type { Report } from "../api/shapes.ts";
import { Text } from "../content/text.tsx";
import { Badge, type Tone } from "../ui/controls.tsx";
import type { Column } from "../ui/table.tsx";
import { summaryChars } from "./call.ts";

type Columns<List extends keyof Report> = Report[List] extends (infer Row)[] ? Column<Row>[] : never;

const tones = new Map<string, Tone>([
  ["allowed", "good"],
  ["success", "good"],
  ["denied", "bad"],
  ["error", "bad"],
  ["pending", "warn"],
  ["no_result", "warn"],
]);

const text = (value: string | null): VNode => <Text>{truncate(value ?? "", 2 * summaryChars)}</Text>;
const code = (value: string | null): VNode => <code>{text(value)}</code>;
const outcome = (value: string): VNode => (
  <Badge tone={tones.get(value)}>{text(value.replace("_", " "))}</Badge>
);
const took = (ms: number | null): string => (ms === null ? "" : formatDuration(ms));

function count<Name extends string>(name: string, member: Name): Column<Record<Name, number>> {
  return { name, kind: "number", cell: (row) => formatCount(row[member]) };
}

const event: Column<Place> = {
  name: "Event",
  cell: ({ session_id, id, seq, restored_away }) => (
    <>
      <a href={sessionLink(session_id, { event: id })}>#{formatCount(seq)}</a>{" "}
      {restored_away && <Badge icon="restore">Restored away</Badge>}
    </>
  ),
};

const tool: Column<{ tool: string | null }> = { name: "Tool", cell: (row) => text(row.tool) };
const subject: Column<{ summary: string | null }> = {
  name: "Subject",
  kind: "main",
  cell: (row) => code(row.summary),
};

const rule: Column<{ rule: string | null }> = { name: "Rule", cell: (row) => text(row.rule) };

export const approvals: Columns<"approvals"> = [
  event,
  tool,
  subject,
  { name: "Risk", cell: (row) => text(row.risk_level) },
  { name: "Decision", cell: (row) => outcome(row.decision) },
  { name: "By", cell: (row) => text(row.decided_by) },
  {
    name: "Basis",
    cell: ({ verified, source }) =>
      verified ? "Verified" : source === "rule" ? "Rule" : source && "Claimed",
  },
  rule,
  { name: "Reason", cell: (row) => text(row.reason) },
];

/** A path leads to the steps that name it. */
export const files = (sessionId: string): Columns<"files"> => [
  {
    name: "Path",
    kind: "main",
    cell: ({ path }) => (
      <a
        href={sessionLink(sessionId, {
          q: truncate(path.split(/[\\/]/).at(-1) || path, limits.queryCharsMax),
        })}
      >
        {code(path)}
      </a>
    ),
  },
  count("Edits", "modified"),
  count("With no approval", "unapproved"),
  count("Failed", "failed"),
  count("Unknown", "unknown"),
];

export const calls: Columns<"unapproved_calls"> = [
  event,
  tool,
  {
    ...subject,
    cell: (row) => (
      <>
        {code(row.summary)}
        {row.requested !== null && <p class="muted">The request was for {code(row.requested)}</p>}
      </>
    ),
  },
  { name: "Approval", cell: (row) => outcome(row.approval) },
  { name: "Result", cell: (row) => outcome(row.not_run ? "not_run" : row.status) },
];

export const ruled: Columns<"rule_matches"> = [
  event,
  tool,
  subject,
  rule,
  { name: "Rule says", cell: (row) => row.rule_action },
  {
    name: "Guarded",
    cell: ({ guarded, outage }) => (guarded ? "Yes" : outage ? "No: service unreachable" : "No"),
  },
  { name: "Result", cell: (row) => outcome(row.not_run ? "not_run" : row.status) },
];

const message: Column<{ message: string }> = {
  name: "Message",
  kind: "main",
  cell: (row) => code(row.message),
};

export const failures: Columns<"failures"> = [event, tool, message];

export const errors: Columns<"error_events"> = [
  event,
  { name: "Code", cell: (row) => text(row.code) },
  message,
];

export const tools: Columns<"tools"> = [
  { ...tool, kind: "main" },
  count("Calls", "calls"),
  count("Failed", "failures"),
  { name: "Mean", kind: "number", cell: (row) => took(row.mean_ms) },
  { name: "Longest", kind: "number", cell: (row) => took(row.max_ms) },
];

export const models: Columns<"models"> = [
  { name: "Model", kind: "main", cell: (row) => text(row.model ?? "Not recorded") },
  count("Input tokens", "input_tokens"),
  count("From cache", "cache_read_tokens"),
  count("Output tokens", "output_tokens"),
  { name: "Est. cost", kind: "number", cell: formatCost },
];
