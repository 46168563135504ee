/** DeepSeek Harness's telemetry: a record for each row of its log, with the row's data as the body. */
import { asArray, asObject, type Json, type JsonObject } from "@trajectory/core";
import { decisionOf, failureOf, resultData, statedOutcome } from "../dsh/rows.ts";
import { eventIdOf } from "../ids.ts";
import { decodeArguments, messageData } from "../transcript.ts";
import { type LogEvent, usageEvent } from "./agent-logs.ts";
import { countOf, nameOf } from "./attributes.ts";

/**
 * Returns undefined for a row that is kept as a `custom` event. Rows arrive in separate requests, so their events
 * refer to each other by the agent's own ids.
 */
export function harnessEvents(type: string, data: JsonObject, id: string): LogEvent[] | undefined {
  const callId = nameOf(data, "callId");
  switch (type) {
    case "assistant/chunk":
      return [];
    case "user/message":
      if (asObject(data.source).kind !== "user") return undefined;
      return [{ id, type: "user.message", data: messageData(data.content) }];
    case "assistant/message":
      return assistantEvents(data, id);
    case "compaction/summary":
      return [{ id, type: "custom", data: { name: type, body: data } }, ...usageEvents(data, data.model, id)];
    case "tool/call": {
      const call = { tool: data.name, params: decodeArguments(data.arguments), callId };
      return [{ id: callId ? eventIdOf("log:call", callId) : id, type: "tool.call", data: call }];
    }
    case "tool/result":
      return [resultEvent(data, id)];
    case "approval/asked": {
      const request = { tool: data.toolName, callId, reason: data.reason };
      return [{ id: eventIdOf("log:approval", data.id), type: "tool.approval.requested", data: request }];
    }
    case "approval/decided": {
      const decision = {
        approvalId: eventIdOf("log:approval", data.id),
        decision: decisionOf(data.outcome),
        source: data.outcome === "unavailable" ? "rule" : undefined,
      };
      return [{ id, type: "tool.approval.resolved", data: decision }];
    }
    default: {
      const failure = failureOf(type, data);
      if (!failure) return undefined;
      const { message, code } = failure;
      return [{ id, type: "error.occurred", data: { message: message ?? type, code, body: data } }];
    }
  }
}

function assistantEvents(data: JsonObject, id: string): LogEvent[] {
  const message = asObject(data.message);
  const events = asArray(message.content).flatMap((entry, index): LogEvent[] => {
    const { type, text } = asObject(entry);
    if (type === "tool-call") return [];
    const own = `${id}:${index}`;
    if (type === "text") return [{ id: own, type: "agent.message", data: { content: text } }];
    if (type === "reasoning") return [{ id: own, type: "agent.thinking", data: { content: text } }];
    return [{ id: own, type: "custom", data: { name: "assistant/block", body: entry } }];
  });
  return [...events, ...usageEvents(data, asObject(message.source).model, id)];
}

function usageEvents({ usage }: JsonObject, model: Json | undefined, id: string): LogEvent[] {
  if (usage === undefined) return [];
  const count = (name: string): number => countOf(asObject(usage), `${name}Tokens`);
  const [cacheRead, cacheWrite] = [count("cacheRead"), count("cacheWrite")];
  const tokens = {
    input: count("input") + cacheRead + cacheWrite,
    cacheRead,
    cacheWrite,
    output: count("output"),
  };
  return [usageEvent(`${id}:usage`, model, tokens)];
}

function resultEvent(data: JsonObject, id: string): LogEvent {
  const callId = nameOf(asObject(asObject(data.message).source), "callId");
  const toolCallId = callId && eventIdOf("log:call", callId);
  const result = resultData(data);
  return { id, type: "tool.result", data: { toolCallId, ...result, ...statedOutcome(undefined, result) } };
}
