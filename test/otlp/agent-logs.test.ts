import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { dshHeader, numbered } from "../capture/logs.ts";
import { runCommand } from "../support/command.ts";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";
import { anyValue, keyValues, logs, nanos, span, startMs, traces, turn, turnReport } from "./telemetry.ts";

const server = await startTestServer();
const folder = await temporaryFolder();
afterAll(() => Promise.all([server.close(), removeFolder(folder)]));

const report = async (id: string) => (await server.api.get(`/v1/sessions/${id}/report`)).body;
const at = (index: number) => new Date(startMs + index * 1000).toISOString();

async function sendTwice(records) {
  for (const batch of [records.slice(0, 2), records]) {
    expect((await server.api.post("/v1/logs", logs(...batch))).body).toEqual({});
  }
}

async function importLines(name: string, rows) {
  const path = join(folder, `${name}.jsonl`);
  await writeFile(path, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  const { code, stdout, stderr } = await runCommand(["import", path, "--json", "--url", server.url]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

const claudeLogs = (id: string) =>
  [
    ["user_prompt", { prompt: "<REDACTED>" }],
    [
      "api_request",
      {
        model: "m",
        input_tokens: "10",
        cache_read_tokens: "80",
        cache_creation_tokens: "5",
        output_tokens: "7",
      },
    ],
    [
      "tool_decision",
      { tool_name: "Write", tool_use_id: "t1", decision: "accept", source: "user_temporary" },
    ],
    [
      "tool_result",
      {
        tool_name: "Write",
        tool_use_id: "t1",
        success: "true",
        duration_ms: "12",
        tool_input: '{"file_path":"a.md"}',
      },
    ],
    ["tool_decision", { tool_name: "Read", tool_use_id: "t2", decision: "accept", source: "config" }],
    ["tool_result", { tool_name: "Read", tool_use_id: "t2", success: "false", error: "no such file" }],
    ["tool_decision", { tool_name: "Bash", tool_use_id: "t3", decision: "reject", source: "user_reject" }],
  ].map(([name, own], index) => ({
    timeUnixNano: nanos(index * 1000),
    body: anyValue(`claude_code.${name}`),
    attributes: keyValues({ "session.id": id, "user.email": "ana@example.com", "event.name": name, ...own }),
  }));

function claudeTranscript(sessionId: string) {
  const use = (id: string, name: string, input) => ({ type: "tool_use", id, name, input });
  const result = (id: string, is_error: boolean) => ({
    content: [{ type: "tool_result", tool_use_id: id, content: "x", is_error }],
  });
  const usage = {
    input_tokens: 10,
    cache_read_input_tokens: 80,
    cache_creation_input_tokens: 5,
    output_tokens: 7,
  };
  const content = [
    use("t1", "Write", { file_path: "a.md" }),
    use("t2", "Read", {}),
    use("t3", "Bash", { command: "rm a.md" }),
  ];
  return [
    { type: "user", message: { role: "user", content: "Write it" } },
    { type: "assistant", message: { id: "m1", model: "m", usage, content } },
    { type: "user", message: result("t1", false) },
    { type: "user", message: result("t2", true) },
    { type: "user", message: result("t3", true), toolUseResult: "User rejected tool use" },
  ].map((row, index) => ({
    ...row,
    sessionId,
    uuid: `${sessionId}-${index}`,
    parentUuid: index ? `${sessionId}-${index - 1}` : null,
    timestamp: at(index),
  }));
}

const claudeTotals = {
  user_messages: 1,
  approvals_requested: 3,
  approvals_denied: 1,
  files_modified: ["a.md"],
  input_tokens: 95,
  cache_read_tokens: 80,
  cache_write_tokens: 5,
  output_tokens: 7,
};

it("reads Claude Code's logs, and tells a person's decision from a rule's", async () => {
  await sendTwice(claudeLogs("alone"));
  expect(await report("alone")).toMatchObject({ ...claudeTotals, tool_calls: 2, tool_failures: 1 });
  const decisions = await server.api.events("alone", "type=tool.approval.resolved");
  expect(decisions.map(({ data }) => [data.decision, data.source, data.decidedBy])).toEqual([
    ["allowed", undefined, "ana@example.com"],
    ["allowed", "rule", "config"],
    ["denied", undefined, "ana@example.com"],
  ]);
  expect((await server.api.get("/v1/sessions/alone/state")).body.pendingApprovals).toEqual([]);
});

it.each(["logs-first", "transcript-first"])(
  "joins approvals to the transcript and counts once: %s",
  async (id) => {
    if (id === "logs-first") await sendTwice(claudeLogs(id));
    await importLines(id, claudeTranscript(id));
    await sendTwice(claudeLogs(id));
    const joined = await report(id);
    expect(joined).toMatchObject({ ...claudeTotals, tool_calls: 3, tool_results: 3, tool_failures: 2 });
    expect(joined.approvals.map(({ tool, decision }) => `${tool} ${decision}`).sort()).toEqual([
      "Bash denied",
      "Read allowed",
      "Write allowed",
    ]);
  },
);

it("reads Codex's logs, alone and beside its rollout", async () => {
  const patch = "*** Begin Patch\n*** Add File: b.md\n+b\n*** End Patch";
  const counts = {
    input_token_count: "90",
    cached_token_count: 60,
    cache_write_token_count: 8,
    output_token_count: "9",
  };
  const records = [
    ["user_prompt", { prompt: "Add b" }],
    ["api_request", { "http.response.status_code": 200 }],
    ["sse_event", { "event.kind": "response.output_text.delta" }],
    ["sse_event", { "event.kind": "response.completed", ...counts }],
    [
      "tool_decision",
      { tool_name: "apply_patch", call_id: "c1", decision: "approvedforsession", source: "User" },
    ],
    [
      "tool_result",
      { tool_name: "apply_patch", call_id: "c1", arguments: patch, success: "true", output: "ok" },
    ],
    ["api_request", { "http.response.status_code": 429 }],
  ].map(([name, own], index) => ({
    eventName: "event otel/src/events.rs:1",
    attributes: keyValues({
      "conversation.id": "codex",
      "event.name": `codex.${name}`,
      "event.timestamp": at(index),
      ...own,
    }),
  }));
  const totals = {
    user_messages: 1,
    tool_calls: 1,
    approvals_requested: 1,
    errors: 1,
    files_modified: ["b.md"],
    input_tokens: 90,
    cache_read_tokens: 60,
    output_tokens: 9,
  };
  await sendTwice(records);
  expect(await report("codex")).toMatchObject({ ...totals, cache_write_tokens: 8, duration: 6000 });

  const usage = { input_tokens: 90, cached_input_tokens: 60, output_tokens: 9, total_tokens: 99 };
  const rollout = [
    ["session_meta", { id: "codex", cwd: "/project" }],
    ["event_msg", { type: "user_message", message: "Add b" }],
    ["response_item", { type: "custom_tool_call", name: "apply_patch", call_id: "c1", input: patch }],
    ["response_item", { type: "custom_tool_call_output", call_id: "c1", output: "ok" }],
    ["event_msg", { type: "token_count", info: { total_token_usage: usage, last_token_usage: usage } }],
  ];
  await importLines(
    "codex",
    rollout.map(([type, payload], index) => ({ timestamp: at(index), type, payload })),
  );
  expect(await report("codex")).toMatchObject(totals);
});

it("reads DeepSeek Harness's logs, without what a fork inherited", async () => {
  const prompt = { source: { kind: "user" }, content: [{ type: "text", text: "Go" }] };
  const usage = { inputTokens: 3, cacheReadTokens: 20, cacheWriteTokens: 1, outputTokens: 4 };
  const records = [
    ["user/message", prompt],
    ["user/message", prompt],
    ["assistant/message", { message: { content: [{ type: "text", text: "On it" }] }, usage }],
    ["tool/call", { callId: "c1", name: "bash", arguments: '{"command":"ls"}' }],
    ["approval/asked", { id: "a1", toolName: "bash", callId: "c1" }],
    ["approval/decided", { id: "a1", outcome: "rejected" }],
    ["tool/result", { message: { source: { callId: "c1" }, isError: true, content: [] } }],
    ["turn/end", { reason: { kind: "error", error: { message: "stopped" } } }],
  ].map(([type, body], seq) => ({
    timeUnixNano: nanos(seq),
    body: anyValue(body),
    attributes: keyValues({
      "session.id": "harness",
      "session.seed_length": 1,
      "event.type": type,
      "event.seq": seq,
    }),
  }));
  await sendTwice(records);
  await sendTwice(records.map((record) => ({ ...record, observedTimeUnixNano: nanos(9999) })));
  expect(await report("harness")).toMatchObject({
    user_messages: 1,
    tool_calls: 1,
    tool_failures: 1,
    approvals_denied: 1,
    errors: 1,
    input_tokens: 24,
    output_tokens: 4,
  });
  expect((await server.api.get("/v1/sessions/harness/state")).body.openCalls).toEqual([]);
});

it.each(["rule-logs-first", "rule-transcript-first"])(
  "credits a rule with a decision whose telemetry names nobody: %s",
  async (id) => {
    const denial = (callId: string): [string, object][] => [
      ["tool/call", { callId, name: "bash", arguments: '{"command":"ls"}' }],
      ["approval/asked", { id: `ask-${callId}`, toolName: "bash", callId }],
      ["approval/decided", { id: `ask-${callId}`, outcome: "rejected" }],
    ];
    const rows = numbered([...denial("c1"), ["approval/policy", { policy: "never" }], ...denial("c2")]);
    const records = rows.map(({ type, seq, data }) => ({
      timeUnixNano: nanos(seq),
      body: anyValue(data),
      attributes: keyValues({ "session.id": id, "event.type": type, "event.seq": seq }),
    }));
    if (id === "rule-logs-first") await sendTwice(records);
    await importLines(id, [dshHeader(id, 4), ...rows]);
    await sendTwice(records);
    expect((await report(id)).approvals.map(({ source }) => source)).toEqual(["person", "rule"]);
  },
);

it("imports a saved file that grows, and finds what was sent live to be there already", async () => {
  const requests = turn("saved", true).map((args) => traces(span(1, ...args)));
  await importLines("saved", requests.slice(0, 3));
  await importLines("saved", requests);
  const events = await server.api.events("saved");
  for (const request of requests) await server.api.post("/v1/traces", request);
  expect(await server.api.events("saved")).toEqual(events);
  expect(await report("saved")).toMatchObject(turnReport);
});
