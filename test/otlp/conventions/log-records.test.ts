/** Single log records of agents, and the events that they make. */
import { describe, expect, it } from "vitest";
import { said, steps, stored, sum } from "../mapping.ts";
import { anyValue, keyValues, logs, nanos } from "../telemetry.ts";

describe("an agent's log records", () => {
  const record = (name: string, attributes) => ({
    timeUnixNano: nanos(0),
    attributes: keyValues({ "session.id": "s", "event.name": name, ...attributes }),
  });
  const read = (name: string, attributes) => stored(logs(record(name, attributes)));

  it("make a prompt of a command that the model answers, and of no other", () => {
    const command = (command_name: string, command_source: string) =>
      said(read("claude_code.user_prompt", { prompt: "/x", command_name, command_source }));
    expect([
      command("deploy", "custom"),
      command("review", "builtin"),
      command("compact", "builtin"),
    ]).toEqual([["user.message /x"], ["user.message /x"], []]);
  });

  it.each([
    [{ success: " FALSE" }, "error"],
    [{ success: "maybe" }, "unknown"],
    [{}, "unknown"],
    [{ success: "true", output: "Wall time: 1 seconds\nProcess exited with code 3\nOutput:\nno" }, "error"],
    [
      { success: "true", output: "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\nExit code: 3" },
      "success",
    ],
  ])("with %j end in %s, after a time that is not known", (attributes, status) => {
    expect(steps(read("codex.tool_result", attributes))[1].data).toMatchObject({ status, duration_ms: null });
  });

  it.each([
    [{ meta: { diffs: [{ path: "a.ts" }] } }, { status: "success", files: ["a.ts"] }],
    [{ error: { code: "TOOL_OUTCOME_UNKNOWN" } }, { status: "unknown" }],
    [{ message: { content: "No\n[exit code: 1]" } }, { status: "unknown" }],
  ])("from DeepSeek Harness state in %j the outcome %j", (body, outcome) => {
    const attributes = keyValues({ "session.id": "s", "event.type": "tool/result", "event.seq": 1 });
    expect(steps(stored(logs({ attributes, body: anyValue(body) })))).toMatchObject([{ data: outcome }]);
  });

  it("count cache writes", () => {
    const found = read("claude_code.api_request", {
      input_tokens: 5,
      cache_read_tokens: 10,
      cache_creation_tokens: 20,
    });
    expect([sum(found, "input_tokens"), sum(found, "cache_write_tokens")]).toEqual([35, 20]);
  });

  it("are read from Gemini CLI", () => {
    expect(
      said(
        read("gemini_cli.tool_call", { function_name: "write_file", success: true, decision: "auto_accept" }),
      ),
    ).toEqual([
      "tool.call write_file",
      "tool.approval.requested write_file",
      "tool.approval.resolved allowed",
      "tool.result success",
    ]);
    expect(
      sum(
        read("gemini_cli.api_response", { output_token_count: 5, thoughts_token_count: 40 }),
        "output_tokens",
      ),
    ).toBe(45);
  });
});
