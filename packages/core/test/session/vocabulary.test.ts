import { describe, expect, test } from "vitest";
import { classifier } from "../../src/session/action.ts";
import { usageOf } from "../../src/session/vocabulary/usage.ts";
import { decisionOf, outcomeOf } from "../../src/session/vocabulary/words.ts";

test.each([
  [{ status: " SUCCESS\r\n" }, "success", false],
  [{ status: "Ok" }, "success", false],
  [{ status: "FAILED" }, "error", true],
  [{ status: "Not Run" }, "not_run", false],
  [{ status: "blocked" }, "not_run", true],
  [{ status: "error", ran: false }, "not_run", true],
  [{ status: "timed-out" }, "unknown", true],
  [{ status: "unsuccessful-ish", is_error: false }, "unknown", false],
  [{ status: "constructor" }, "unknown", false],
  [{ result: "fine" }, "unknown", false],
  [{ status: "completed" }, "success", false],
  [{ status: "completed", exit_code: 1 }, "error", true],
  [{ status: "done", isError: true }, "error", true],
  [{ exit_code: 0 }, "success", false],
  [{ success: true, exit_code: 2 }, "error", true],
  [{ error: { message: "no" } }, "error", true],
])("the result %j is %s", (data, status, failed) => {
  expect(outcomeOf(data)).toEqual({ status, failed });
});

test.each([
  [{ decision: " Approved " }, "allowed"],
  [{ decision: "allowed-once" }, "allowed"],
  [{ decision: "proceed_once" }, "allowed"],
  [{ decision: "REJECT" }, "denied"],
  [{ decision: "not allowed" }, "denied"],
  [{ decision: "unavailable", source: "Rule" }, "denied"],
  [{ decision: "maybe" }, "unknown"],
  [{}, "unknown"],
])("the decision %j is %s", (data, verdict) => {
  expect(decisionOf(data)).toBe(verdict);
});

describe("usage", () => {
  // Each is 100 tokens in, of which 60 were read from the cache, and 30 out, of which 20 were thinking.
  test.each([
    ["our own", { input_tokens: 100, cache_read_tokens: 60, cache_write_tokens: 15, output_tokens: 30 }, 15],
    [
      "Anthropic",
      { input_tokens: 25, cache_read_input_tokens: 60, cache_creation_input_tokens: 15, output_tokens: 30 },
      15,
    ],
    [
      "Anthropic with a compaction",
      {
        input_tokens: 10,
        output_tokens: 10,
        iterations: [
          { type: "compaction", input_tokens: 30, cache_read_input_tokens: 60, output_tokens: 20 },
          { type: "message", input_tokens: 10, output_tokens: 10 },
        ],
      },
      0,
    ],
    [
      "Chat Completions",
      {
        prompt_tokens: 100,
        completion_tokens: 30,
        total_tokens: 130,
        prompt_tokens_details: { cached_tokens: 60 },
        completion_tokens_details: { reasoning_tokens: 20 },
      },
      0,
    ],
    [
      "xAI",
      {
        prompt_tokens: 100,
        completion_tokens: 10,
        total_tokens: 130,
        prompt_tokens_details: { cached_tokens: 60 },
        completion_tokens_details: { reasoning_tokens: 20 },
      },
      0,
    ],
    [
      "Gemini as Chat Completions",
      { prompt_tokens: 100, cached_tokens: 60, completion_tokens: 10, total_tokens: 130 },
      0,
    ],
    [
      "a proxy that leaves the cache out of the prompt",
      { prompt_tokens: 40, cache_read_input_tokens: 60, completion_tokens: 30, total_tokens: 130 },
      0,
    ],
    [
      "our cache count beside OpenAI's",
      { prompt_tokens: 100, cache_read_tokens: 60, completion_tokens: 30 },
      0,
    ],
    [
      "Gemini's Interactions",
      {
        total_input_tokens: 100,
        total_cached_tokens: 60,
        total_output_tokens: 10,
        total_thought_tokens: 20,
        total_tokens: 130,
      },
      0,
    ],
    ["Bedrock's metrics", { inputTokenCount: 40, cacheReadInputTokenCount: 60, outputTokenCount: 30 }, 0],
    ["DeepSeek", { prompt_tokens: 100, prompt_cache_hit_tokens: 60, completion_tokens: 30 }, 0],
    ["LiteLLM", { prompt_tokens: 100, cache_read_input_tokens: 60, completion_tokens: 30 }, 0],
    ["Responses", { input_tokens: 100, input_tokens_details: { cached_tokens: 60 }, output_tokens: 30 }, 0],
    [
      "LangChain",
      { input_tokens: 100, input_token_details: { cache_read: 60, cache_creation: 15 }, output_tokens: 30 },
      15,
    ],
    [
      "Gemini",
      {
        promptTokenCount: 90,
        toolUsePromptTokenCount: 10,
        cachedContentTokenCount: "60",
        candidatesTokenCount: 10,
        thoughtsTokenCount: 20,
      },
      0,
    ],
    [
      "Bedrock",
      { inputTokens: 25, cacheReadInputTokens: 60, cacheWriteInputTokens: 15, outputTokens: 30 },
      15,
    ],
    [
      "the Vercel AI SDK",
      {
        inputTokens: 100,
        inputTokenDetails: { cacheReadTokens: 60, cacheWriteTokens: 15 },
        outputTokens: 30,
      },
      15,
    ],
  ])("%s", (_, usage, written) => {
    expect(usageOf(usage)).toEqual({
      input_tokens: 100,
      cache_read_tokens: 60,
      cache_write_tokens: written,
      output_tokens: 30,
    });
  });

  test.each([
    ["Cohere", { billed_units: { input_tokens: 7, output_tokens: 3 }, tokens: { input_tokens: 200 } }],
    ["Ollama", { prompt_eval_count: 7, eval_count: 3 }],
  ])("%s", (_, usage) => {
    expect(usageOf(usage)).toMatchObject({ input_tokens: 7, output_tokens: 3 });
  });

  test("a cache count may stand alone", () => {
    expect(usageOf({ cache_creation_input_tokens: 5 })).toMatchObject({
      input_tokens: 5,
      cache_write_tokens: 5,
    });
  });

  test.each([[{ total_tokens: 9 }], [{ input_tokens: -1 }], ["many"]])(
    "%j is unknown, and not zero",
    (usage) => {
      expect(usageOf(usage)).toBeUndefined();
    },
  );
});

describe("a call's action", () => {
  const classify = classifier({
    reading_tools: ["Lookup"],
    writing_tools: [{ tool: "publish", path_params: ["page"] }],
    shell_tools: ["run_sql"],
  });
  const diff = "--- a/old.ts\n+++ b/new.ts\n@@ -1 +1 @@\n-a\n+b\n--- /dev/null\n+++ b/added.ts\n";
  const gitDiff = [
    "diff --git a/x b/y\nrename from x\nrename to y",
    "diff --git a/run me b/run me\nold mode 100644\nnew mode 100755",
    'diff --git "a/q" "b/q"\n--- "a/q"\n+++ "b/q"\n',
  ].join("\n");
  const patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\nEOF";

  test.each([
    ["write_file", { path: "a" }, "write", ["a"]],
    ["WriteFile", { filePath: "a" }, "write", ["a"]],
    ["mcp__filesystem__write_file", { path: "a" }, "write", ["a"]],
    ["functions.edit_file", { target_file: "a" }, "write", ["a"]],
    ["acme_write_file", { path: "a" }, "write", ["a"]],
    ["move_file", { source: "a", destination: "b" }, "write", ["a", "b"]],
    ["copy_file", { source: "a", destination: "b" }, "write", ["b"]],
    ["mcp__github__push_files", { files: [{ path: "a" }, { path: "b" }] }, "write", ["a", "b"]],
    ["apply_patch", { operation: { type: "update_file", path: "a" } }, "write", ["a"]],
    ["apply_patch", { patch: diff }, "write", ["old.ts", "new.ts", "added.ts"]],
    ["apply_patch", { patch: gitDiff }, "write", ["q", "x", "y", "run me"]],
    ["shell", { command: patch, workdir: "/repo" }, "write", ["a"]],
    ["shell", { command: `cd .github && ${patch}` }, "write", [".github/a"]],
    ["shell", { command: `cd b && ${patch}`, workdir: "sub/" }, "write", ["sub/b/a"]],
    ["shell", { command: `${patch}\nrm -r b\n${patch}` }, "shell", ["a"]],
    ["file_edit", { action: "move", path: "a", new_path: "b" }, "write", ["a", "b"]],
    ["file_edit", { action: "read", command: "create", path: "a" }, "write", ["a"]],
    ["mcp_fs_delete_then_read_file", { path: "a" }, "unclassified", ["a"]],
    ["file_edit", { action: " READ", path: "a" }, "read", ["a"]],
    ["file_edit", { action: "frobnicate", path: "a" }, "write", ["a"]],
    ["mcp_filesystem_read_file", { path: "a" }, "read", ["a"]],
    ["Task", { prompt: "go" }, "delegate", []],
    ["delete_then_read_file", { path: "a" }, "unclassified", ["a"]],
    ["mcp__tickets__task_update", {}, "unclassified", []],
    ["db_write", {}, "unclassified", []],
    ["", {}, "unclassified", []],
    ["mcp__crm__lookup", {}, "read", []],
    ["cms.publish", { page: "a" }, "write", ["a"]],
    ["run_sql", { code: "drop" }, "shell", []],
  ])("%s %j is %s", (tool, params, kind, paths) => {
    expect(classify(tool, params)).toMatchObject({ kind, paths });
  });

  test.each([
    [{ command: " ls -l\n" }, ["ls -l"]],
    ['{"cmd":"ls"}', ["ls"]],
    ["ls", ["ls"]],
    [{ command: ["/bin/bash", "-lc", "cd . && ls"] }, ["cd . && ls"]],
    [{ command: ["rm", "a b"] }, ["rm 'a b'"]],
    [{ command: "rm", args: ["-rf", "build"] }, ["rm -rf build"]],
    [{ commands: ["ls", "pwd"] }, ["ls", "pwd"]],
    [{ description: "nothing" }, []],
    [undefined, []],
  ])("a shell given %j runs %j", (params, commands) => {
    expect(classify("shell", params).commands).toEqual(commands);
  });
});
