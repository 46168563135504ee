export function atifCases() {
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
