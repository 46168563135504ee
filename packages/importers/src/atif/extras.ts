/** ATIF has no field for a failure or a cache write, so its writers put these in `extra`, each in its own way. */
import { asArray, asCount, asObject, type Json, type JsonObject } from "@trajectory/core";
import { statusOf } from "@trajectory/core/session";
import { messageData } from "../transcript.ts";
import type { Usage } from "../usage.ts";

/** Harbor's converter for Claude Code ends a failed result with this line. */
const failureLine = /(?:^|\n)\[error\] tool reported failure(?:\s*$|\n+\[metadata\])/;

/** `alone` says that this is the step's only result, so that the step's own `extra` is about it. */
export function resultStatus(
  result: JsonObject,
  callId: string | undefined,
  step: JsonObject,
  alone: boolean,
): string {
  const ofStep = asObject(step.extra);
  const call = asArray(step.tool_calls).find((entry) => callId && asObject(entry).tool_call_id === callId);
  const details = asObject(ofStep.tool_call_details)[callId ?? ""];
  const extras = [result, result.extra, asObject(call).extra, details, alone ? ofStep : undefined]
    .map(asObject)
    .flatMap((extra) =>
      [extra, extra.metadata, extra.tool_metadata, extra.tool_result_metadata].map(asObject),
    );
  const flags = extras.flatMap(({ status, tool_result_is_error, returncode, return_code, ...flags }) => [
    statusOf(flags),
    statusOf({ is_error: tool_result_is_error, exit_code: returncode ?? return_code }),
  ]);
  const words = extras.flatMap(({ status }) =>
    typeof status === "string" || typeof status === "boolean" ? statusOf({ status }) : [],
  );
  if (flags.includes("error") || words.includes("error")) return "error";
  if (words.includes("not_run")) return "not_run";
  if (flags.includes("success")) return "success";
  if (failureLine.test(messageData(result.content).content)) return "error";
  // Most writers flag only failures, so a result with no flag at all is a success.
  return words.includes("unknown") ? "unknown" : "success";
}

/** A step's metrics as the data of a `usage` event. */
export function usageData(value: Json, requests: number): JsonObject {
  // Token ids and log probabilities spell the text again, at several times its size.
  const { prompt_token_ids, completion_token_ids, logprobs, ...metrics } = asObject(value);
  const extra = asObject(metrics.extra);
  const written =
    extra.cache_creation_input_tokens ?? extra.cache_write_input_tokens ?? extra.cache_write_tokens;
  const usage: Usage = {
    input_tokens: asCount(metrics.prompt_tokens),
    cache_read_tokens: asCount(metrics.cached_tokens),
    cache_write_tokens: asCount(written) || undefined,
    output_tokens: asCount(metrics.completion_tokens),
    requests: requests > 1 ? requests : undefined,
  };
  return { name: "usage", usage, metrics };
}
