import { codexRow, codexTurn, text, uuid7 } from "../logs.ts";

export function codexCases() {
  const header = (id, more = {}) => codexRow(0, "session_meta", { id, cwd: "/work/app", ...more });
  const event = (type, payload) => codexRow(2, "event_msg", { type, ...payload });
  const item = (type, payload) => event("item_completed", { item: { type, ...payload } });
  const call = (call_id, name, input = { cmd: `echo ${call_id}` }) =>
    codexRow(1, "response_item", { type: "function_call", call_id, name, arguments: JSON.stringify(input) });
  const output = (call_id, output) =>
    codexRow(3, "response_item", { type: "function_call_output", call_id, output });
  const answered = (id, answer) => [call(id, "exec_command"), output(id, answer)];
  const message = (role, said) => ({ type: "message", role, content: text(said) });
  const tokens = (input_tokens) => ({ input_tokens, cache_write_input_tokens: 2, output_tokens: 1 });
  const record = (response_id, input) =>
    codexRow(4, "token_usage_record", { response_id, usage: tokens(input) });
  const count = (total_tokens, input) =>
    event("token_count", { info: { total_token_usage: { total_tokens }, last_token_usage: tokens(input) } });

  return {
    "Codex: a hook's block is a failure and a denial, and a rejected call did not run": {
      files: {
        "a.jsonl": [
          header("codex-refusals"),
          ...answered("hook", "Command blocked by PreToolUse hook: not today"),
          ...answered("person", "exec command rejected by user"),
          ...answered(
            "policy",
            'exec_command failed: CreateProcess { message: "Rejected(\\"policy forbids\\")" }',
          ),
          ...answered("stopped", "aborted: the turn was replaced"),
          ...answered("broken", "failed to parse function arguments: missing field `cmd`"),
          ...answered("echo", "Process exited with code 0\nOutput:\nCommand blocked by PreToolUse hook: no"),
        ],
      },
      reports: {
        "codex-refusals": {
          tool_calls: 6,
          tool_failures: 2,
          approvals_denied: 3,
          decisions: { by_rule: 2 },
          calls_despite_denial: 0,
        },
      },
    },
    "Codex: outcomes and files that other rows state come before the output's text": {
      files: {
        "a.jsonl": [
          header("codex-stated"),
          call("script", "exec"),
          event("patch_apply_end", {
            call_id: "exec-1",
            success: true,
            changes: { "/a": { move_path: "/b" } },
          }),
          item("FileChange", { id: "exec-2", status: "failed", changes: { "/never": {} } }),
          output("script", "Script completed\nOutput:\n"),
          call("patch", "exec_command"),
          item("FileChange", { id: "patch", status: "completed", changes: { "/c": {} } }),
          output("patch", "Done"),
          call("mcp", "mcp__db__query"),
          event("mcp_tool_call_end", { call_id: "mcp", result: { Ok: { isError: true } } }),
          output("mcp", "No such table"),
          ...answered("slow", "Process running with session ID 7\nOutput:\n"),
          call("poll", "write_stdin", { session_id: 7 }),
          event("exec_command_end", { call_id: "slow", exit_code: 2, status: "failed" }),
          output("poll", "Process exited with code 2\nOutput:\n"),
        ],
      },
      reports: {
        "codex-stated": {
          tool_calls: 5,
          tool_failures: 2,
          failures: [{ tool: "mcp__db__query" }, { tool: "exec_command" }],
          files_modified: ["/a", "/b", "/c"],
        },
      },
    },
    "Codex: each request is billed once, with or without a row that repeats it": {
      files: {
        "a.jsonl": [
          header("codex-usage"),
          ...[count(1, 10), record("r1", 200), count(2, 200), count(2, 200)],
          ...[record("compaction", 200), record("r2", 200), count(3, 200), record("last", 3000)],
        ],
      },
      reports: { "codex-usage": { input_tokens: 3610, cache_write_tokens: 10, output_tokens: 5 } },
    },
    "Codex: the context has the system prompt and added text, and follows compactions and rollbacks": {
      files: {
        "a.jsonl": [
          header("codex-context", { base_instructions: { text: "You code." } }),
          ...codexTurn(1, 107),
          codexRow(2, "compacted", {
            replacement_history: [message("user", "Summary"), { type: "compaction" }],
          }),
          codexRow(3, "response_item", message("developer", "Ask first.")),
          ...codexTurn(4, 214),
          event("thread_rolled_back", { num_turns: 1 }),
          ...codexTurn(5, 321, 5, [message("user", "<subagent_notification>Done</subagent_notification>")]),
        ],
      },
      reports: { "codex-context": { user_messages: 3 } },
      context: [
        "system: You code.",
        "user: Summary",
        "system: Ask first.",
        "user: Prompt 5",
        "user: <subagent_notification>Done</subagent_notification>",
        "assistant: ok",
      ],
    },
    "Codex: a fork's context has the turns that it copied": {
      files: {
        "a.jsonl": [
          codexRow(20, "session_meta", { id: uuid7(20), cwd: "/work/app", forked_from_id: uuid7(0) }),
          codexRow(20, "session_meta", { id: uuid7(0) }),
          ...codexTurn(1, 107, 20),
          ...codexTurn(21, 214),
        ],
      },
      reports: { [uuid7(20)]: { user_messages: 1, input_tokens: 100 } },
      context: ["user: Prompt 1", "assistant: ok", "user: Prompt 21", "assistant: ok"],
    },
  };
}
