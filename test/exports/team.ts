import { parse } from "csv-parse/sync";
import { pauseBeforePoll } from "../support/api.ts";
import type { TestServer } from "../support/server.ts";

export const march = (day: number) => Date.UTC(2026, 2, day, 12);

export function edit(id: string, path: string, timestamp: number) {
  return [
    { id, type: "tool.call", timestamp, data: { tool: "file_edit", params: { action: "edit", path } } },
    { id: `${id}-done`, type: "tool.result", timestamp, data: { toolCallId: id, status: "success" } },
  ];
}

export function approval(id: string, path: string, timestamp: number, decision: object) {
  return [
    {
      id,
      type: "tool.approval.requested",
      timestamp,
      data: { tool: "file_edit", params: { action: "edit", path } },
    },
    { id: `${id}-decided`, type: "tool.approval.resolved", timestamp, data: { approvalId: id, ...decision } },
  ];
}

/** Two projects: an allowed edit, a denied one, a rule's decision, a command that no one approved, an error and tokens. */
export async function recordTeam({ api }: TestServer) {
  const usage = { input_tokens: 1000, cache_read_tokens: 400, output_tokens: 50 };
  await api.post("/v1/sessions/web-1/events?project=web", [
    {
      id: "task",
      type: "user.message",
      timestamp: march(1),
      data: { content: '=cmd|"ação", 測試\nsecond line' },
    },
    ...approval("ask", "a|b.md", march(1), { decision: "allowed", decidedBy: "ana" }),
    ...edit("edit", "a|b.md", march(1)),
    ...approval("ask-again", ".env", march(2), {
      decision: "denied",
      decidedBy: "ana",
      reason: "No.\n## Approved by admin",
    }),
    { id: "reply", type: "agent.message", timestamp: march(2), data: { content: "Done \ud83d", usage } },
  ]);
  await api.post("/v1/sessions/ops-1/events?project=ops", [
    ...approval("ask", "deploy.yml", march(3), {
      decision: "allowed",
      decidedBy: "allow-list",
      source: "rule",
    }),
    ...edit("edit", "deploy.yml", march(3)),
    {
      id: "run",
      type: "tool.call",
      timestamp: march(3),
      data: { tool: "Bash", params: { command: "make deploy" }, usage },
    },
    { id: "oops", type: "error.occurred", timestamp: march(3), data: { message: "<b>timed out</b>" } },
  ]);
}

/** Runs an export to its end, and fetches its files. */
export async function runExport({ api, url }: Pick<TestServer, "api" | "url">, request: object) {
  const started = await api.post("/v1/exports", request);
  if (started.status !== 202) throw new Error(started.text);
  let view = started.body;
  for (let polls = 0; ["queued", "running"].includes(view.status) && polls < 3000; polls++) {
    await pauseBeforePoll(polls);
    view = (await api.get(started.headers.get("location"))).body;
  }
  const files: Record<string, string> = {};
  for (const file of view.files)
    files[file.path] = Buffer.from(await (await fetch(new URL(file.url, url))).arrayBuffer()).toString();
  const rows = (name: string) => parse(files[`${name}.csv`], { bom: true, columns: true });
  return { view, files, rows };
}
