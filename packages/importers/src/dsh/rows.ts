/** What a row's `data` says, whether it came in a log or as telemetry. */
import { asArray, asObject, type Json, type JsonObject } from "@trajectory/core";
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

/** Undefined for a row that tells of no failure. */
export function failureOf(type: string, data: JsonObject): JsonObject | undefined {
  const reason = asObject(data.reason);
  const failed = type === "llm/retry" || (type === "turn/end" && reason.kind === "error");
  return failed ? asObject(data.failure ?? reason.error ?? reason.failure) : undefined;
}
