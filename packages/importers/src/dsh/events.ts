import { asArray, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { eventIdOf } from "../ids.ts";
import { decodeArguments, messageData, resultOf, type Transcript } from "../transcript.ts";
import { Attempt, reportedUsage } from "./attempt.ts";
import { decisionOf, failureOf, resultBlock, resultData } from "./rows.ts";

const deltaTypes = new Set(["assistant/chunk", "text-chunks", "reasoning-chunks", "tool-call-chunks"]);

function settingsOf(type: string, data: JsonObject): JsonObject | undefined {
  if (type === "request/header") {
    const { provider, model } = asObject(asObject(data.header).config);
    return { provider, model };
  }
  if (type === "model/selection" || type === "request/context")
    return { provider: data.provider, model: data.model };
  if (type === "permission/preset") return { permissionPreset: data.preset };
  if (type === "sandbox/mode") return { sandboxMode: data.mode };
  if (type === "approval/policy") return { approvalPolicy: data.policy };
  if (type === "plan/mode") return { planMode: data.active ?? data };
  if (type === "session/title") return { title: data.title };
  return undefined;
}

/** A row without its numbering, which a migration to the next generation changes. */
function recordOf({ seq, sourceEventSeqs, ...record }: JsonObject): JsonObject {
  return record;
}

/**
 * Maps the rows of a DeepSeek Harness log. Ids come from the agent's own ids or from content, and never
 * from `seq`, so importing a log again after its migration does not count its work twice.
 */
export class DshEvents {
  readonly #attempt: Attempt;
  readonly #callIdsBySeq = new Map<Json | undefined, string>();
  #approvalPolicy: Json | undefined;

  constructor(
    private readonly transcript: Transcript,
    agentSessionId: string,
    private readonly subagent: boolean,
  ) {
    this.#attempt = new Attempt(transcript, agentSessionId);
  }

  inherit(row: JsonObject): void {
    if (!deltaTypes.has(asString(row.type) ?? "")) this.transcript.keepInherited(recordOf(row));
  }

  read(row: JsonObject, seq: number): void {
    const type = asString(row.type) ?? "unknown";
    const data = asObject(row.data);
    // A replacement rewrites what the model sees, and is no new action.
    const replacement = asObject(row.surfaceOp).op === "replace";
    if (replacement || !this.#map(type, data, row, seq)) this.transcript.keep(type, recordOf(row));
  }

  /** Returns whether the events that it added say all that the row does. */
  #map(type: string, data: JsonObject, row: JsonObject, seq: number): boolean {
    if (deltaTypes.has(type)) return this.#delta(data);
    switch (type) {
      case "user/message":
        return this.#userMessage(data);
      case "assistant/message":
        return this.#assistantMessage(data);
      case "tool/call":
        return this.#call(data, seq);
      case "tool/result":
        return this.#result(data, asArray(row.sourceEventSeqs)[0]);
      case "tool/code-dispatch":
      case "tool/ptc-dispatch":
        return this.#nestedCall(data);
      case "approval/asked":
        return this.#asked(data);
      case "approval/decided":
        return this.#decided(data);
      default:
        this.#observe(type, data);
        return false;
    }
  }

  /** Takes what it can from a row that is kept whole as well. */
  #observe(type: string, data: JsonObject): void {
    if (type === "assistant/attempt") {
      this.#attempt.enter(data);
      this.#attempt.report(reportedUsage(data));
    } else if (type === "llm/retry-started") this.#attempt.retry();
    else if (type === "step/end" || type === "turn/end") this.#attempt.settle();
    else if (type === "approval/policy") this.#approvalPolicy = data.policy;

    const failure = failureOf(type, data);
    if (failure) {
      const { message = "The turn failed", code } = failure;
      this.transcript.add(eventIdOf("error", data), "error.occurred", { message, code });
    }
    this.transcript.configure(settingsOf(type, data) ?? {});
  }

  #delta(data: JsonObject): true {
    const chunk = asObject(data.chunk);
    this.#attempt.enter(data);
    this.#attempt.report(chunk.usage);
    this.#attempt.stream([...asArray(data.texts ?? data.args), chunk.text, chunk.argumentsDelta]);
    return true;
  }

  #userMessage(data: JsonObject): boolean {
    // In a subagent even a message of this kind is its parent's prompt.
    if (asObject(data.source).kind !== "user" || this.subagent) return false;
    this.transcript.add(eventIdOf("message", data.id ?? data), "user.message", messageData(data.content));
    return true;
  }

  #assistantMessage(data: JsonObject): true {
    const message = asObject(data.message);
    const { provider, model } = asObject(message.source);
    this.transcript.configure({ provider, model });
    for (const entry of asArray(message.content ?? data.content)) {
      const block = asObject(entry);
      const id = eventIdOf("message", message.id ?? block);
      const said = { content: block.text, interrupted: data.interrupted };
      if (block.type === "text") this.transcript.add(id, "agent.message", said);
      else if (block.type === "reasoning") this.transcript.add(id, "agent.thinking", said);
      // A call is recorded when it is made, by `tool/call`.
      else if (block.type !== "tool-call") this.transcript.keep("assistant/block", entry);
    }
    this.#attempt.enter(data);
    this.#attempt.report(reportedUsage(data));
    this.#attempt.finish();
    return true;
  }

  #call(data: JsonObject, seq: number): true {
    const callId = asString(data.callId) ?? `seq-${seq}`;
    this.#callIdsBySeq.set(seq, callId);
    this.transcript.call(callId, asString(data.name) ?? "unknown", decodeArguments(data.arguments));
    return true;
  }

  #result(data: JsonObject, callSeq: Json | undefined): true {
    const { source } = asObject(data.message);
    const callId = asString(asObject(source).callId ?? resultBlock(data).toolCallId ?? data.callId);
    this.transcript.result(callId ?? this.#callIdsBySeq.get(callSeq), resultData(data));
    this.#callIdsBySeq.delete(callSeq);
    return true;
  }

  #nestedCall(data: JsonObject): true {
    this.transcript.add(eventIdOf("nested", data.subCallId ?? data), "custom", {
      name: "nested_call",
      tool: data.name,
      params: decodeArguments(data.arguments),
      status: data.isError ? "error" : "success",
      result: resultOf(data.content),
      callId: data.subCallId,
      parentCallId: data.parentCallId,
    });
    return true;
  }

  #asked({ id, toolName, callId, reason }: JsonObject): true {
    const call = typeof callId === "string" ? this.transcript.openCall(callId) : undefined;
    const data = { tool: toolName, params: call?.params, toolCallId: call?.id, callId, reason };
    this.transcript.add(eventIdOf("approval", id), "tool.approval.requested", data);
    return true;
  }

  #decided({ id, outcome }: JsonObject): true {
    // Under the policy "never" nobody is asked, and "unavailable" means that there was nobody to ask.
    const byRule = this.#approvalPolicy === "never" || outcome === "unavailable";
    this.transcript.add(eventIdOf("decision", id), "tool.approval.resolved", {
      approvalId: this.transcript.ids.latest(eventIdOf("approval", id)),
      decision: decisionOf(outcome),
      source: byRule ? "rule" : undefined,
    });
    return true;
  }
}
