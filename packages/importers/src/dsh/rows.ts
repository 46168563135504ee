/** What a row's `data` says, whether it came in a log or as telemetry. */
import { asArray, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { resultOf } from "../transcript.ts";

const decisions = new Map<unknown, string>([
  ["allowed-once", "allowed"],
  ["rejected", "denied"],
]);

export const decisionOf = (outcome: Json | undefined): Json | undefined => decisions.get(outcome) ?? outcome;

/** The part of a `tool/result` that holds the result. Before generation 4 it is a block of the message. */
export function resultBlock(data: JsonObject): JsonObject {
  const message = asObject(data.message);
  const blocks = asArray(message.content).map(asObject);
  return blocks.find(({ type }) => type === "tool-result") ?? message;
}

export function resultData(data: JsonObject): JsonObject {
  const { isError, content } = resultBlock(data);
  const { error, meta } = data;
  return { status: isError || error ? "error" : "success", result: resultOf(content), error, meta };
}

const shellTools = new Set<unknown>(["bash", "pwsh"]);
/** The harness reports a command that failed as a result like any other, and ends its text with one of these. */
const failureMarker =
  /(?:^|\n)\[(?:exit code: -?[1-9]\d*|(?:shell )?killed by signal: \w+|timed out after \d+ms)\]$/;

/** What a result's error code, metadata and closing marker add to its `isError` flag. */
export function statedOutcome(
  tool: string | undefined,
  { status, result, error, meta }: JsonObject,
): JsonObject {
  const { code } = asObject(error);
  // The harness writes these results itself, for calls that a crash or an interruption left open.
  if (code === "TOOL_OUTCOME_UNKNOWN") return { status: "unknown" };
  if (code === "TOOL_NOT_STARTED" || code === "ABORTED_BEFORE_DISPATCH") return { ran: false };
  if (typeof result === "string" && failureMarker.test(result)) {
    if (shellTools.has(tool)) return { status: "error" };
    // Without the tool's name, this may as well be the last line of a file that was read.
    if (tool === undefined && status === "success") return { status: "unknown" };
  }
  const files = new Set(asArray(asObject(meta).diffs).flatMap((diff) => asString(asObject(diff).path) ?? []));
  return files.size > 0 ? { files: [...files] } : {};
}

/** The failure that a row reports, if it reports one. */
export function failureOf(type: string, data: JsonObject): JsonObject | undefined {
  const reason = asObject(data.reason);
  const failed = type === "llm/retry" || (type === "turn/end" && reason.kind === "error");
  return failed ? asObject(data.failure ?? reason.error ?? reason.failure) : undefined;
}
