/**
 * Folders of logs, one for each kind of fact that is easy to miss, with what their sessions' reports must say.
 * fixtures/imported-by-0.1.0.json holds what that release made of them: record it again after changing a log.
 */
import { claudeRows, codexRow, codexTurn, dshHeader, numbered, uuid7 } from "./logs.ts";

const text = (value: string) => [{ type: "text", text: value }];

function claudeCases() {
  const usage = claudeRows("claude-usage");
  const iteration = (type, input_tokens, output_tokens, model?) => ({
    type,
    input_tokens,
    output_tokens,
    model,
  });
  const billed = (id, block, top, iterations) =>
    usage.row("assistant", {
      message: { id, model: "small", content: [block], usage: { ...top, iterations } },
    });
  const advised = [
    iteration("message", 10, 1),
    iteration("advisor_message", 500, 50, "large"),
    iteration("message", 20, 2),
  ];
  const top = { input_tokens: 30, output_tokens: 3, cache_creation_input_tokens: 7 };

  const commands = claudeRows("claude-commands");
  const typed = (name, args = "") =>
    commands.user(
      `<command-message>${name}</command-message>\n<command-name>/${name}</command-name>\n<command-args>${args}</command-args>`,
    );

  const goals = claudeRows("claude-goals");
  const tags = (name, args) => `<command-name>/${name}</command-name>\n<command-args>${args}</command-args>`;
  const printed = "<local-command-stdout>Set</local-command-stdout>";
  const system = (content) => goals.row("system", { subtype: "local_command", content });

  const hooks = claudeRows("claude-hooks");
  const hooked = (id, decision) => [
    hooks.call(`m-${id}`, id, "Bash", { command: `echo ${id}` }),
    hooks.row("attachment", { attachment: { type: "hook_permission_decision", decision, toolUseID: id } }),
    hooks.result(id, "The hook's or the tool's own words", decision !== "allow"),
  ];

  const tools = claudeRows("claude-outcomes");
  const bash = (id, content, failed, fields) => [
    tools.call(`m-${id}`, id, "Bash", { command: `echo ${id}` }),
    tools.result(id, content, failed, fields),
  ];

  const parent = claudeRows("claude-aside");
  const history = [
    parent.user("Raise the limit"),
    parent.call("m1", "c1", "Edit", { file_path: "limit.ts" }),
    parent.result("c1", "done"),
    parent.call("m2", "c2", "Bash", { command: "make" }),
    parent.result("c2", "Permission to use Bash has been denied.", true),
  ];
  const aside = [...history, parent.user("Which file?"), parent.assistant("m3", text("limit.ts")[0], 4)];

  const fork = claudeRows("claude-fork");
  const copy = { forkedFrom: { sessionId: "elsewhere" } };

  return {
    "Claude Code: an advisor, a compaction, a declined attempt and cache writes are billed": {
      files: {
        "a.jsonl": [
          usage.user("Design it"),
          billed("m1", { type: "thinking", thinking: "Ask" }, top, advised),
          billed("m1", text("Like so")[0], top, advised),
          billed("m2", text("Next")[0], iteration(undefined, 40, 4), [
            iteration("compaction", 900, 90),
            iteration("message", 40, 4),
          ]),
          billed("m3", text("Last")[0], iteration(undefined, 60, 6), [
            iteration("message", 60, 2, "large"),
            iteration("fallback_message", 60, 6),
          ]),
        ],
      },
      reports: {
        "claude-usage": {
          input_tokens: 1597,
          output_tokens: 155,
          cache_write_tokens: 7,
          models: [{ model: "small" }, { model: "large", input_tokens: 560 }],
        },
      },
    },
    "Claude Code: a typed command is a prompt only if the model answers it": {
      files: {
        "a.jsonl": [
          commands.row("attachment", {
            attachment: { type: "prompt_snapshot", systemPrompt: ["Be brief.", "Be right."] },
          }),
          typed("ship", "to staging"),
          commands.user(text("Run the checks first."), { isMeta: true }),
          commands.assistant("m1", text("Shipped.")[0]),
          commands.user("Abandoned"),
          commands.user("And now?", { parentUuid: "u4" }),
          typed("model"),
          commands.user("<local-command-stdout>Set</local-command-stdout>"),
          commands.assistant("m2", text("Wait.")[0]),
        ],
      },
      reports: { "claude-commands": { user_messages: 3 } },
      context: [
        "system: Be brief.\nBe right.",
        "user: /ship to staging",
        "user: Run the checks first.",
        "assistant: Shipped.",
        "user: And now?",
        "user: <local-command-stdout>Set</local-command-stdout>",
        "assistant: Wait.",
      ],
    },
    "Claude Code: a command that prints a confirmation may still go on to the model": {
      files: {
        "a.jsonl": [
          goals.user(tags("goal", "all tests pass")),
          goals.user(printed),
          goals.user("A Stop hook is active.", { isMeta: true }),
          goals.assistant("m1", text("On it.")[0]),
          ...[system(tags("goal", "clear")), system(printed), goals.assistant("m2", text("Still.")[0])],
          ...[system(tags("plan", "a cache")), system(printed), goals.assistant("m3", text("So.")[0])],
        ],
      },
      reports: { "claude-goals": { user_messages: 2 } },
    },
    "Claude Code: a hook's answer to a permission prompt is a rule's decision": {
      files: { "a.jsonl": [...hooked("yes", "allow"), ...hooked("no", "deny"), ...hooked("odd", "later")] },
      reports: {
        "claude-hooks": { approvals_requested: 2, approvals_denied: 1, decisions: { by_rule: 2 } },
      },
    },
    "Claude Code: stated decisions and changed files are read": {
      files: {
        "a.jsonl": [
          ...bash("hook", "PreToolUse:Bash hook error: [check]: not today", true),
          ...bash("auto", "Too risky", true, { toolDenialKind: "automode-blocked" }),
          ...bash("stopped", "Stopped", true, { toolDenialKind: "interrupted" }),
          ...bash("asked", "", false, {
            permissionDecision: { decision: "accept", source: "user_temporary" },
            toolUseResult: { bashEditDiff: { changedFiles: ["a.ts"] } },
          }),
          ...bash("half", "Exit code 1", true, {
            toolUseResult: { bashEditDiff: { files: [{ filePath: "b.ts" }] } },
          }),
        ],
      },
      reports: {
        "claude-outcomes": {
          tool_calls: 5,
          tool_failures: 4,
          approvals_requested: 3,
          approvals_denied: 2,
          decisions: { by_rule: 2 },
          files_modified: ["a.ts", "b.ts"],
        },
      },
    },
    "Claude Code: a side question's copy of its parent counts once, and side files are no damage": {
      files: {
        "p.jsonl": history,
        "p/subagents/agent-q.jsonl": aside.map((row) => ({ ...row, isSidechain: true, agentId: "q" })),
        "p/subagents/workflows/w/journal.jsonl": [{ type: "started", agentId: "q" }],
        "p/subagents/workflows/w/names.json": [["q", "r"]],
        "p/tool-results/c1.json": [{ type: "user.message", data: { content: "Printed by a tool" } }],
      },
      reports: {
        "claude-aside": { tool_calls: 2, input_tokens: 250, files_modified: ["limit.ts"] },
        "claude-aside.agent-q": {
          tool_calls: 0,
          tool_failures: 0,
          approvals_denied: 0,
          input_tokens: 125,
          output_tokens: 4,
          files_modified: [],
        },
      },
    },
    "Claude Code: the context has a fork's copied history, from its last compaction": {
      files: {
        "a.jsonl": [
          fork.user("Forgotten", copy),
          fork.user("So far: little.", { ...copy, isCompactSummary: true }),
          fork.assistant("m1", text("Copied")[0], 1, copy),
          fork.user("Own"),
        ],
      },
      reports: { "claude-fork": { user_messages: 1, input_tokens: 0 } },
      context: ["user: So far: little.", "assistant: Copied", "user: Own"],
    },
  };
}

function codexCases() {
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

function dshCases() {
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

function atifCases() {
  const edit = (path, result, extra?) => ({
    source: "agent",
    tool_calls: [{ tool_call_id: path, function_name: "Edit", arguments: { file_path: path } }],
    observation: { results: [{ source_call_id: path, content: "Output", ...result }] },
    extra,
  });
  const document = (trajectory_id, steps) => ({
    schema_version: "ATIF-v1.7",
    trajectory_id,
    agent: { name: "solver" },
    steps: steps.map((step) => ({ timestamp: "2026-03-01T12:00:00Z", ...step })),
  });
  return {
    "ATIF: a failure counts wherever its writer flags it": {
      files: {
        "trajectory.json": [
          document("atif-failures", [
            edit("a", { extra: { is_error: true } }),
            edit("b", {}, { tool_result_is_error: true }),
            edit("c", {}, { tool_call_details: { c: { status: "completed", metadata: { exit_code: 1 } } } }),
            edit("d", { extra: { status: " Failed" } }),
            edit("e", { content: "No match\n\n[error] tool reported failure" }),
            edit("f", { content: "[error] tool reported failure", extra: { is_error: false } }),
            edit("g", {}),
            edit("h", { extra: { returncode: 2 } }),
            edit("i", { extra: { is_error: false, tool_result_is_error: true } }),
            edit("j", { is_error: true }),
          ]),
        ],
      },
      reports: { "atif-failures": { tool_results: 10, tool_failures: 8, files_modified: ["f", "g"] } },
    },
    "ATIF: a failed result that names no call counts once": {
      files: {
        "trajectory.json": [
          document("atif-no-call", [
            { source: "agent", observation: { results: [{ content: "No", extra: { is_error: true } }] } },
          ]),
        ],
      },
      reports: { "atif-no-call": { tool_results: 1, tool_failures: 1 } },
      // With no call to join them by, the report lists a correction in place of the result that it corrects.
      onlyTotalsAfterUpgrade: true,
    },
    "ATIF: system steps give the system prompt, a compaction and its bill": {
      files: {
        "trajectory.json": [
          document("atif-system", [
            { source: "system", message: "You solve." },
            { source: "user", message: "Forgotten" },
            {
              source: "system",
              extra: { context_management: { boundary: "replace" } },
              observation: { results: [{ content: "Summary" }] },
              metrics: { prompt_tokens: 70 },
            },
            {
              source: "agent",
              message: "Done",
              metrics: { prompt_tokens: 9, extra: { cache_creation_input_tokens: 4 } },
            },
          ]),
        ],
      },
      reports: { "atif-system": { input_tokens: 79, cache_write_tokens: 4 } },
      context: ["system: You solve.", "user: Summary", "assistant: Done"],
    },
  };
}

/** `context` is that of the first session in `reports`. */
export const cases = { ...claudeCases(), ...codexCases(), ...dshCases(), ...atifCases() };
