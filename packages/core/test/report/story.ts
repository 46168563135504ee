import { LogRecord } from "../../src/events/record.ts";
import { Line } from "../../src/events/timeline.ts";

export const start = Date.UTC(2026, 2, 1, 10);

/** `data` may be raw JSON text. */
export const step = (id, type, data = {}, more = {}) => ({ id, type, data, ...more });
export const user = (id, content) => step(id, "user.message", { content });
export const agent = (id, content) => step(id, "agent.message", { content });
export const call = (id, tool, params, more = {}) => step(id, "tool.call", { tool, params, ...more });
export const edit = (id, path) => call(id, "file_edit", { action: "edit", path });
export const result = (id, toolCallId, status = "success", more = {}) =>
  step(id, "tool.result", { toolCallId, status, ...more });
export const ask = (id, path, more = {}) =>
  step(id, "tool.approval.requested", { tool: "file_edit", params: { action: "edit", path }, ...more });
export const claim = (id, approvalId, decision, more = {}) =>
  step(id, "tool.approval.resolved", { approvalId, decision, decidedBy: "user", ...more });
export const decide = (id, approvalId, decision) => ({
  ...claim(id, approvalId, decision),
  verified: true,
  actor: "key:ada",
});
export const restore = (id, toEvent) => step(id, "session.restored", { toEvent });
export const inherited = (...steps) => steps.map((each) => ({ ...each, sessionId: "parent" }));

/** Steps as the records of session `s`, a second apart, marked as a read would mark them. */
export function marked(steps) {
  const seqOf = (id) => steps.findIndex((each) => each.id === id) + 1;
  const restores = steps.flatMap(({ type, data }, at) =>
    type === "session.restored" && seqOf(data.toEvent) > 0 ? [[at + 1, seqOf(data.toEvent)]] : [],
  );
  const line = new Line(restores, steps.length);
  return steps.map(({ data, ...fields }, at) => ({
    record: encode({
      seq: at + 1,
      timestamp: start + at * 1000,
      sessionId: "s",
      receivedAt: start,
      actor: "key:bot",
      toSeq: restores.find(([seq]) => seq === at + 1)?.[1],
      ...fields,
      dataJson: typeof data === "string" ? data : JSON.stringify(data),
    }),
    inherited: fields.sessionId === "parent",
    restoredAway: !line.has(at + 1),
  }));
}

export async function* blocksOf(items, size = 2) {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}

function encode(fields) {
  return LogRecord.encode(fields, fields);
}
