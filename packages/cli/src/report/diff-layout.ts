import { formatCost, formatCount, formatDuration, plural } from "@trajectory/core";
import { costNotes } from "../terminal/cost.ts";
import { cellText, fields, table } from "../terminal/table.ts";
import type { Diff, Side, Step } from "./diff.ts";
import type { Lineage } from "./lineage.ts";

const summaryCharsMax = 90;
const answerCharsMax = 300;

const verdicts: Record<Lineage["status"], string> = {
  proven: "its copied records and the parent's own both hash to its parentHash",
  mismatch: "MISMATCH: the records do not hash to its parentHash",
  parent_unreadable: "its copied records hash to its parentHash; the parent cannot be read",
  claimed: "this is only claimed, and no hash backs it",
};

const compared: [name: string, (side: Side) => string][] = [
  ["Steps", ({ steps }) => formatCount(steps)],
  ["Duration", ({ totals }) => formatDuration(totals.duration)],
  ["Tool calls", ({ totals }) => formatCount(totals.tool_calls)],
  ["Tool failures", ({ totals }) => formatCount(totals.tool_failures)],
  ["Approvals denied", ({ totals }) => formatCount(totals.approvals_denied)],
  ["Errors", ({ totals }) => formatCount(totals.errors)],
  ["Input tokens", ({ totals }) => formatCount(totals.input_tokens)],
  ["Output tokens", ({ totals }) => formatCount(totals.output_tokens)],
  ["Estimated cost", ({ totals }) => formatCost(totals)],
];

export function diffText({ sharedSteps, partAfter, a, b, lineage }: Diff): string {
  const origins = lineage.map(
    (fork) =>
      `${fork.sessionId} is a fork of ${cellText(fork.parentSessionId)} at ${cellText(fork.afterEvent)}: ${verdicts[fork.status]}.`,
  );
  const shared = plural(sharedSteps, "step");
  if (a.steps + b.steps === 0) return [...origins, `Both lines are the same ${shared}.`].join("\n");
  const parting = partAfter
    ? `They share ${shared} and part after ${partAfter.id} (${partAfter.type}: ${cellText(partAfter.summary, summaryCharsMax)}).`
    : "They differ from the first step.";
  const totals = table(compared, [
    { title: "AFTER PARTING", value: ([name]) => name },
    { title: a.sessionId, value: ([, of]) => of(a), align: "right" },
    { title: b.sessionId, value: ([, of]) => of(b), align: "right" },
  ]);
  return [
    [...origins, parting].join("\n"),
    sideText(a, b),
    sideText(b, a),
    totals,
    ...costNotes(a.pricesAsOf),
  ].join("\n\n");
}

function sideText(side: Side, other: Side): string {
  if (side.steps === 0) return `${side.sessionId} ends there.`;
  const theirs = new Set(other.filesModified);
  const files = (both: boolean): string | null =>
    side.filesModified.filter((path) => theirs.has(path) === both).join(", ") || null;
  const steps = table<Step>(side.firstSteps, [
    { title: "SEQ", value: ({ seq }) => seq, align: "right" },
    { title: "ID", value: ({ id }) => id },
    { title: "TYPE", value: ({ type }) => type },
    { title: "SUMMARY", value: ({ summary }) => summary, charsMax: summaryCharsMax },
  ]);
  const left = side.steps - side.firstSteps.length;
  const outcome = fields([
    ["Modified only here", files(false)],
    ["Modified in both", files(true)],
    ["Final answer", side.finalAnswer && cellText(side.finalAnswer, answerCharsMax)],
  ]);
  return [`${side.sessionId} goes on:`, steps, left > 0 && `And ${formatCount(left)} more.`, outcome]
    .filter(Boolean)
    .join("\n");
}
