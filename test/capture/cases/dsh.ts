import { dshHeader, numbered, text } from "../logs.ts";

export function dshCases() {
  const say = (id, kind = "user") => ["user/message", { id, content: text(id), source: { kind } }];
  const call = (callId, name, input) => ["tool/call", { callId, name, arguments: JSON.stringify(input) }];
  const result = (callId, said, isError, more = {}) => [
    "tool/result",
    { message: { source: { callId }, content: text(said), isError }, ...more },
  ];
  return {
    "DeepSeek Harness: a compaction is billed, and replaces the start of the context": {
      files: {
        "session.jsonl": [
          dshHeader("dsh-compacted", 0),
          ...numbered([
            ["request/header", { header: { system: "You code.", config: { model: "big" } } }],
            say("Forgotten"),
            say("Kept"),
            say("Runtime context", "plugin"),
            [
              "compaction/summary",
              { compactionId: "k", model: "small", usage: { inputTokens: 40, cacheWriteTokens: 2 } },
            ],
            [...say("Summary", "plugin"), { surfaceOp: { op: "replace", start: 1, end: 1 } }],
            say("Next"),
          ]),
        ],
      },
      reports: {
        "dsh-compacted": {
          user_messages: 3,
          cache_write_tokens: 2,
          models: [{ model: "small", input_tokens: 42 }],
        },
      },
      context: ["system: You code.", "user: Summary", "user: Kept", "user: Runtime context", "user: Next"],
    },
    "DeepSeek Harness: a result that names no call counts once": {
      files: {
        "session.v4.jsonl": [
          dshHeader("dsh-no-call", 4),
          ...numbered([result(undefined, "Stopped", true, { error: { code: "TOOL_NOT_STARTED" } })]),
        ],
      },
      reports: { "dsh-no-call": { tool_results: 1, tool_failures: 1 } },
      onlyTotalsAfterUpgrade: true,
    },
    "DeepSeek Harness: exit codes, hooks, crashes and diffs are read": {
      files: {
        "session.v4.jsonl": [
          dshHeader("dsh-outcomes", 4),
          ...numbered([
            call("exit", "bash", { command: "false" }),
            result("exit", "(no output)\n[exit code: 1]", false),
            call("read", "read", { file_path: "log.txt" }),
            result("read", "[exit code: 1]", false),
            call("hook", "bash", { command: "make" }),
            ["hook/result", { point: "PreToolUse", decision: "block" }],
            result("hook", "Error: not today", true),
            call("crash", "write", { file_path: "maybe.txt" }),
            result("crash", "Interrupted", true, { error: { code: "TOOL_OUTCOME_UNKNOWN" } }),
            call("plugin", "format", {}),
            result("plugin", "Formatted", false, { meta: { diffs: [{ path: "a.ts" }, { path: "a.ts" }] } }),
          ]),
        ],
      },
      reports: {
        "dsh-outcomes": {
          tool_failures: 2,
          approvals_denied: 1,
          files_modified: ["a.ts"],
          files: [{ path: "a.ts" }, { path: "maybe.txt", unknown: 1 }],
        },
      },
    },
  };
}
