/** Small logs in each agent's format, written for these tests. */

export const t0 = Date.UTC(2026, 2, 1, 12);
const iso = (second: number) => new Date(t0 + second * 1000).toISOString();
export const text = (value: string) => [{ type: "text", text: value }];

export const jsonl = (rows: unknown[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

/** A zstd frame of uncompressed blocks. */
export function zstdFrame(content: string, blockBytes = 100) {
  const bytes = Buffer.from(content);
  const parts = [Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38])];
  for (let at = 0; at < bytes.length; at += blockBytes) {
    const block = bytes.subarray(at, at + blockBytes);
    const header = Buffer.alloc(3);
    header.writeUIntLE((block.length << 3) | Number(at + blockBytes >= bytes.length), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}

export function claudeRows(sessionId: string, cwd = "/work/app") {
  let count = 0;
  const row = (type: string, fields: object) => {
    const place = { uuid: `u${++count}`, parentUuid: count === 1 ? null : `u${count - 1}` };
    return { type, ...place, sessionId, cwd, timestamp: iso(count), isSidechain: false, ...fields };
  };
  const user = (content: unknown, fields = {}) =>
    row("user", { message: { role: "user", content }, ...fields });
  const assistant = (id: string, block: object, output_tokens = 1, fields = {}) => {
    const usage = {
      input_tokens: 5,
      cache_read_input_tokens: 100,
      cache_creation_input_tokens: 20,
      output_tokens,
    };
    return row("assistant", { message: { id, model: "model-a", content: [block], usage }, ...fields });
  };
  const call = (id: string, callId: string, name: string, input: object, tokens = 1) =>
    assistant(id, { type: "tool_use", id: callId, name, input }, tokens);
  const result = (callId: string, content: unknown, is_error = false, fields = {}) =>
    user([{ type: "tool_result", tool_use_id: callId, content, is_error }], fields);
  return { row, user, assistant, call, result };
}

export function claudeLog(sessionId = "claude-1", cwd = "/work/app") {
  const { row, user, assistant, call, result } = claudeRows(sessionId, cwd);
  const mode = { type: "permission-mode", permissionMode: "default", sessionId };
  return [
    mode,
    { type: "file-history-snapshot", snapshot: {} },
    user("Rename the 測試 module"),
    assistant("m1", { type: "thinking", thinking: "Start with a.ts" }, 2),
    call("m1", "c1", "Edit", { file_path: "/work/app/a.ts" }, 40),
    result("c1", "done"),
    result("c2", "written before its call"),
    call("m2", "c2", "Write", { file_path: "/work/app/b.ts" }, 10),
    call("m3", "c3", "Bash", { command: "rm -r build" }, 10),
    result("c3", "The user doesn't want to proceed with this tool use.", true, {
      toolUseResult: "User rejected tool use",
    }),
    user(text("[Request interrupted by user for tool use]")),
    call("m4", "c4", "Bash", { command: "git push" }, 10),
    result("c4", "Permission to use Bash with command git push has been denied.", true),
    mode,
    user("<command-name>/compact</command-name>"),
    user("This session is being continued", { isCompactSummary: true }),
    row("attachment", {
      attachment: { type: "queued_command", prompt: "and the tests?", commandMode: "prompt" },
    }),
    row("assistant", {
      isApiErrorMessage: true,
      error: "rate_limit",
      message: { model: "<synthetic>", content: text("API Error") },
    }),
    { type: "ai-title", aiTitle: "Rename a module", sessionId },
    { type: "invented-next-year", sessionId, detail: 1 },
    { type: "invented-next-year", sessionId, detail: 1 },
    assistant("m5", { type: "text", text: "Renamed." }, 5),
  ];
}

export function claudeSubagentLog(sessionId = "claude-1", cwd = "/work/app") {
  const { user, assistant } = claudeRows(sessionId, cwd);
  const side = { isSidechain: true, agentId: "a7" };
  return [user("Find the callers", side), assistant("s1", { type: "text", text: "Two." }, 3, side)];
}

export const numbered = (rows: [type: string, data: object, more?: object][], first = 0) =>
  rows.map(([type, data, more], index) => ({
    type,
    seq: first + index,
    time: t0 + (first + index) * 1000,
    data,
    ...more,
  }));

export const dshHeader = (id: string, version: number, more = {}) => ({
  type: "session",
  version,
  id,
  createdAt: t0,
  cwd: "/work/app",
  delegationDepth: 0,
  ...more,
});

/** The same work as generation 0 or generation 4 writes it. */
export function dshLog(version: 0 | 4, id = "dsh-1", cwd = "/work/app") {
  const step = { turn: 1, step: 1 };
  const usage = (outputTokens: number) => ({
    inputTokens: 10,
    cacheReadTokens: 200,
    cacheWriteTokens: 5,
    outputTokens,
  });
  const usageChunk = (tokens: number) => ({ type: "usage", usage: usage(tokens) });
  const result = (callId: string, isError: boolean): [string, object] => {
    const outcome = { toolCallId: callId, content: text("output"), isError };
    const message =
      version === 4 ? { role: "tool", ...outcome } : { content: [{ type: "tool-result", ...outcome }] };
    return ["tool/result", { ...step, message: { source: { kind: "tool", callId }, ...message } }];
  };
  const said = {
    id: "a1",
    content: [{ type: "reasoning", text: "hm" }, ...text("Writing")],
    source: { model: "model-d" },
  };
  const deltas: [string, object][] = [
    ["assistant/chunk", { ...step, chunk: { type: "text-delta", text: "Writing" } }],
    ["assistant/chunk", { ...step, chunk: usageChunk(90) }],
  ];
  const rows = numbered([
    ["user/message", { id: "h1", content: text("Écris a.txt"), source: { kind: "user" } }],
    ["user/message", { id: "p1", content: text("Runtime context"), source: { kind: "plugin" } }],
    version === 4
      ? ["assistant/attempt", { ...step, stream: [{ type: "chunk", chunk: usageChunk(1) }] }]
      : ["assistant/chunk", { ...step, chunk: usageChunk(1) }],
    ["llm/retry", { ...step, failure: { message: "Empty response", code: "EMPTY" } }],
    ["llm/retry-started", step],
    ...(version === 4 ? [] : deltas),
    ["assistant/message", { ...step, message: said, usage: usage(30) }],
    ["tool/call", { ...step, callId: "c1", name: "write", arguments: '{"file_path":"a.txt"}' }],
    ["approval/asked", { id: "q1", toolName: "write", callId: "c1" }],
    ["approval/decided", { id: "q1", outcome: "allowed-once" }],
    result("c1", false),
    ["tool/call", { ...step, callId: "c2", name: "bash", arguments: '{"command":"sudo x"}' }],
    ["approval/asked", { id: "q2", toolName: "bash", callId: "c2" }],
    ["approval/decided", { id: "q2", outcome: "rejected" }],
    result("c2", true),
    [
      version === 4 ? "tool/ptc-dispatch" : "tool/code-dispatch",
      { subCallId: "c3:code:1", name: "write", arguments: { file_path: "n.txt" }, isError: false },
    ],
    ["compaction/summary", { usage: usage(999) }],
    [...result("c1", false), { surfaceOp: { op: "replace" } }],
    ["session/title", { title: "Write a file" }],
    ["turn/end", { turn: 1, reason: { kind: "completed" } }],
  ]);
  return [dshHeader(id, version, { cwd }), ...rows];
}

/** A version 7 UUID made at that second. */
export function uuid7(second: number) {
  const hex = (t0 + second * 1000).toString(16).padStart(12, "0");
  return `${hex.slice(0, 8)}-${hex.slice(8)}-7000-8000-000000000000`;
}

export const codexRow = (second: number, type: string, payload: object) => ({
  timestamp: iso(second),
  type,
  payload,
});

/** A turn that ran at `second`, as it is written at `writtenAt`. */
export function codexTurn(second: number, total: number, writtenAt = second, items: object[] = []) {
  const row = (type: string, payload: object) => codexRow(writtenAt, type, payload);
  const last_token_usage = { input_tokens: 100, cached_input_tokens: 60, output_tokens: 7 };
  const tokens = row("event_msg", {
    type: "token_count",
    info: { total_token_usage: { total_tokens: total }, last_token_usage },
  });
  return [
    row("event_msg", { type: "task_started", turn_id: uuid7(second) }),
    row("turn_context", { turn_id: uuid7(second), model: "model-c" }),
    row("response_item", { type: "message", role: "user", content: text(`Prompt ${second}`) }),
    row("event_msg", { type: "user_message", message: `Prompt ${second}` }),
    row("event_msg", { type: "token_count", info: null }),
    ...items.map((item) => row("response_item", item)),
    row("event_msg", { type: "agent_message", message: "ok" }),
    row("response_item", { type: "message", role: "assistant", content: text("ok") }),
    tokens,
    tokens,
  ];
}

export function codexLog(id = uuid7(0), cwd = "/work/app") {
  const patch = "*** Begin Patch\n*** Update File: src/é.rs\n@@\n-a\n+b\n*** End Patch";
  const exec = (call_id: string, output: string) => [
    { type: "function_call", name: "exec_command", arguments: '{"cmd":"make"}', call_id },
    { type: "function_call_output", call_id, output },
  ];
  return [
    codexRow(0, "session_meta", { id, cwd, source: "cli" }),
    ...codexTurn(1, 107, 1, [
      ...exec("c1", "Process exited with code 2\nOutput:\nno rule"),
      ...exec("c2", "Process exited with code 0\nOutput:\nExit code: 1"),
      { type: "custom_tool_call", name: "apply_patch", input: patch, call_id: "c3" },
      {
        type: "custom_tool_call_output",
        call_id: "c3",
        output: '{"output":"Success","metadata":{"exit_code":0}}',
      },
    ]),
    ...codexTurn(5, 214),
    codexRow(6, "event_msg", { type: "thread_rolled_back", num_turns: 1 }),
  ];
}

export function atifDocument() {
  const metrics = { prompt_tokens: 50, cached_tokens: 10, completion_tokens: 5, prompt_token_ids: [1, 2] };
  return {
    schema_version: "ATIF-v1.8",
    session_id: "run/7",
    agent: { name: "solver", version: "1", model_name: "model-h" },
    steps: [
      { step_id: 1, source: "agent", message: "From before", metrics, is_copied_context: true },
      { step_id: 2, source: "user", message: "Add 2 and 2", timestamp: "2026-03-01T12:00:00.250000" },
      {
        step_id: 3,
        source: "agent",
        message: "",
        reasoning_content: "Use the tool",
        tool_calls: [{ tool_call_id: "k1", function_name: "add", arguments: { a: 2, b: 2 } }],
        observation: { results: [{ content: "4" }] },
        metrics,
      },
    ],
    final_metrics: { total_prompt_tokens: 9999 },
    subagent_trajectories: [
      {
        schema_version: "ATIF-v1.8",
        trajectory_id: "checker",
        agent: { name: "checker", version: "1" },
        steps: [
          { step_id: 1, source: "user", message: "Check it" },
          { step_id: 2, source: "agent", message: "Right", metrics },
        ],
      },
    ],
  };
}

export const ownEvents = [
  { id: "e1", type: "user.message", timestamp: t0, data: { content: 'ação "quoted" \\ [{' } },
  {
    id: "e2",
    type: "tool.call",
    timestamp: t0 + 1,
    data: { tool: "search", params: { list: [{ a: 1 }, { a: 2 }] } },
  },
  { type: "custom", timestamp: t0 + 2, data: { name: "tick" } },
  { type: "custom", timestamp: t0 + 2, data: { name: "tick" } },
  {
    id: "e3",
    type: "tool.result",
    timestamp: t0 + 3,
    data: { toolCallId: "e2", status: "success", result: "漢" },
  },
];

/** Every kind of file that grows by appending. */
export const growingLogs = {
  "Claude Code": Buffer.from(jsonl(claudeLog())),
  "DeepSeek Harness, generation 0": Buffer.from(jsonl(dshLog(0))),
  "DeepSeek Harness, generation 4 in zstd": Buffer.concat(dshLog(4).map((row) => zstdFrame(jsonl([row])))),
  Codex: Buffer.from(jsonl(codexLog())),
  "own events": Buffer.from(jsonl(ownEvents)),
  "own events as an array": Buffer.from(JSON.stringify(ownEvents, null, 2)),
};
