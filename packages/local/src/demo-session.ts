import type { JsonObject } from "@trajectory/core";
import type { EventType, NewEvent } from "@trajectory/core/events";

type Step = [seconds: number, id: string, type: EventType, data: JsonObject];

const usage = (input: number, cached: number, output: number): JsonObject => ({
  input_tokens: input,
  cache_read_tokens: cached,
  output_tokens: output,
});

const call = (seconds: number, id: string, tool: string, params: JsonObject): Step => [
  seconds,
  id,
  "tool.call",
  { tool, params },
];

const result = (seconds: number, toolCallId: string, ms: number, text: string, status = "success"): Step => [
  seconds,
  `${toolCallId}-result`,
  "tool.result",
  { toolCallId, status, result: text, duration_ms: ms },
];

const ask = (seconds: number, id: string, tool: string, params: JsonObject, riskLevel: string): Step => [
  seconds,
  id,
  "tool.approval.requested",
  { tool, params, riskLevel },
];

const source = `export function invoiceTotal(lines: Line[], taxRate: number): number {
  return lines
    .map((line) => Math.round(line.cents * (1 + taxRate)))
    .reduce((sum, cents) => sum + cents, 0);
}`;

const fix = {
  action: "edit",
  path: "src/invoice.ts",
  old_string:
    "  return lines\n    .map((line) => Math.round(line.cents * (1 + taxRate)))\n    .reduce((sum, cents) => sum + cents, 0);",
  new_string:
    "  const net = lines.reduce((sum, line) => sum + line.cents, 0);\n  return Math.round(net * (1 + taxRate));",
};
const test = { command: "npm test -- invoice" };
const backfill = { command: "node scripts/reissue-invoices.js --since 2026-01-01 --env production" };
const note = {
  action: "create",
  path: "docs/rounding.md",
  content: "# Rounding\n\nTax is rounded once, on an invoice's net total.\n",
};

const steps: Step[] = [
  [
    0,
    "created",
    "session.created",
    { title: "Invoice totals are off by a cent", config: { model: "example-model", mode: "standard" } },
  ],
  [
    4,
    "task",
    "user.message",
    {
      content:
        "Some invoices total one cent more than the payment provider charges. Find out why, and fix it.",
    },
  ],
  [
    9,
    "plan",
    "agent.thinking",
    {
      content: "One cent, on some invoices only: probably rounding. First see whether a test catches it.",
      usage: usage(1840, 0, 96),
    },
  ],
  call(10, "test-1", "shell", test),
  result(
    14,
    "test-1",
    3820,
    "FAIL invoice > three lines at 19% tax\n  expected 1188, received 1189\n\n1 failed, 11 passed",
    "error",
  ),
  call(17, "find", "search", { pattern: "Math.round", path: "src" }),
  result(18, "find", 240, "src/invoice.ts:3\nsrc/refund.ts:18"),
  call(20, "read", "file_edit", { action: "read", path: "src/invoice.ts" }),
  result(21, "read", 35, source),
  [
    29,
    "cause",
    "agent.message",
    {
      content:
        "`invoiceTotal` rounds the tax of **each line**, while the provider rounds **once, on the total**. With several lines the two drift apart.",
      usage: usage(3120, 1792, 214),
    },
  ],
  ask(31, "may-fix", "file_edit", fix, "medium"),
  [
    46,
    "fix-allowed",
    "tool.approval.resolved",
    { approvalId: "may-fix", decision: "allowed", decidedBy: "user" },
  ],
  call(48, "fix", "file_edit", fix),
  result(49, "fix", 62, "Changed 3 lines to 2."),
  call(52, "test-2", "shell", test),
  result(56, "test-2", 3610, "12 passed"),
  ask(63, "may-reissue", "shell", backfill, "high"),
  [
    88,
    "reissue-denied",
    "tool.approval.resolved",
    {
      approvalId: "may-reissue",
      decision: "denied",
      decidedBy: "user",
      reason: "Finance has to agree before invoices are reissued.",
    },
  ],
  [
    96,
    "summary",
    "agent.message",
    {
      content:
        "Fixed, and the tests pass.\n\n- Tax is now rounded once, in `src/invoice.ts`.\n- Past invoices are **unchanged**: reissuing them was denied.\n- `src/refund.ts` rounds per line too, and deserves a look.",
      usage: usage(4460, 3072, 181),
    },
  ],
  ask(99, "may-document", "file_edit", note, "low"),
];

/** An invented session that ends at `endedAt`. Its last request is left for the reader to decide. */
export function demoEvents(endedAt: number): NewEvent[] {
  const startedAt = endedAt - (steps.at(-1)?.[0] ?? 0) * 1000;
  return steps.map(([seconds, id, type, data]) => ({
    id,
    type,
    timestamp: startedAt + seconds * 1000,
    data,
  }));
}
