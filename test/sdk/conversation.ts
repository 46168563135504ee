const start = Date.UTC(2026, 2, 1, 10);

/** A short session with a search, an approved edit and an answer. Ids are `evt_001` and on. */
export const conversation = [
  ["user.message", { content: "整理一下 notes 目录" }],
  ["tool.call", { tool: "search", params: { pattern: "notes/*" } }],
  ["tool.result", { toolCallId: "evt_002", status: "success", result: { files: ["notes/a.md"] } }],
  ["tool.approval.requested", { tool: "file_edit", params: { path: "notes/a.md" }, riskLevel: "high" }],
  ["tool.approval.resolved", { approvalId: "evt_004", decision: "allowed", decidedBy: "user" }],
  ["tool.call", { tool: "file_edit", params: { action: "edit", path: "notes/a.md" } }],
  ["tool.result", { toolCallId: "evt_006", status: "success", result: "done" }],
  ["agent.message", { content: "Tidied." }],
].map(([type, data], index) => ({ id: `evt_00${index + 1}`, type, timestamp: start + index * 1000, data }));
