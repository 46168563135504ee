import { claudeRows, text } from "../logs.ts";

export function claudeCases() {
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
