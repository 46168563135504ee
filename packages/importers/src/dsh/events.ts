import { asArray, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { denialText } from "@trajectory/core/events";
import { eventIdOf, eventOfSentMessage } from "../ids.ts";
import { contextData, decodeArguments, messageData, resultOf, type Transcript } from "../transcript.ts";
import { growth, noTokens } from "../usage.ts";
import { Attempt, bucketsOf, reportedUsage } from "./attempt.ts";
import { decisionOf, failureOf, resultBlock, resultData, statedOutcome } from "./rows.ts";
import type { Surface } from "./surface.ts";

export const deltaTypes = new Set(["assistant/chunk", "text-chunks", "reasoning-chunks", "tool-call-chunks"]);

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
export function recordOf({ seq, sourceEventSeqs, ...record }: JsonObject): JsonObject {
  return record;
}

/**
 * Maps the rows of a DeepSeek Harness log. Ids come from the agent's own ids or from content, and never
 * from `seq`, so importing a log again after its migration does not count its work twice.
 */
export class DshEvents {
  readonly #attempt: Attempt;
  readonly #callIdsBySeq = new Map<Json | undefined, string>();
  /** The call of each approval that waits for its decision. */
  readonly #askedCalls = new Map<Json | undefined, Json | undefined>();
  /** What refused each call whose result has yet to come. */
  readonly #refusals = new Map<Json | undefined, "hook" | "approval">();
  /** A hook's row names no call. It follows the call that it is about. */
  #lastCallId: string | undefined;
  #approvalPolicy: Json | undefined;

  constructor(
    private readonly transcript: Transcript,
    agentSessionId: string,
    private readonly subagent: boolean,
    private readonly surface: Surface,
  ) {
    this.#attempt = new Attempt(transcript, agentSessionId);
  }

  read(row: JsonObject, seq: number): void {
    const type = asString(row.type) ?? "unknown";
    const data = asObject(row.data);
    if (type === "system/message") {
      this.transcript.configure({ system: messageData(asObject(data.message ?? data).content).content });
    }
    const operation = asObject(row.surfaceOp);
    const replacement = operation.op === "replace";
    if (replacement) this.#replace(type, data, seq, operation.end ?? operation.endSeq);
    if (replacement || !this.#map(type, data, row, seq)) this.transcript.keep(type, recordOf(row));
  }

  /** A replacement rewrites what the model is sent, and is no new action. */
  #replace(type: string, data: JsonObject, seq: number, lastReplaced: Json | undefined): void {
    if (type !== "user/message") {
      this.surface.renumber(lastReplaced, seq);
      return;
    }
    this.transcript.insert(eventIdOf("compaction", data.id ?? data), "custom", {
      name: "compaction",
      messages: [{ role: "user", content: messageData(data.content).content }],
      keepFrom: this.surface.compact(seq, lastReplaced),
    });
  }

  /** Returns whether the events that it added say all that the row does. */
  #map(type: string, data: JsonObject, row: JsonObject, seq: number): boolean {
    if (deltaTypes.has(type)) return this.#delta(data);
    switch (type) {
      case "user/message":
        return this.#userMessage(data, seq);
      case "assistant/message":
        return this.#assistantMessage(data, seq);
      case "tool/call":
        return this.#call(data, seq);
      case "tool/result":
        return this.#result(data, seq, asArray(row.sourceEventSeqs)[0]);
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

  /** Reads usage, failures and settings from a row that is also kept whole. */
  #observe(type: string, data: JsonObject): void {
    if (type === "assistant/attempt") {
      this.#attempt.enter(data);
      this.#attempt.report(reportedUsage(data));
    } else if (type === "llm/retry-started") this.#attempt.retry();
    else if (type === "step/end" || type === "turn/end") this.#attempt.settle();
    else if (type === "approval/policy") this.#approvalPolicy = data.policy;
    else if (type === "hook/result") {
      const refused = data.point === "PreToolUse" && (data.decision === "block" || data.decision === "deny");
      if (refused) this.#refusals.set(this.#lastCallId, "hook");
    } else this.#sideRequest(type, data);

    const failure = failureOf(type, data);
    if (failure) {
      const { message = "The turn failed", code } = failure;
      this.transcript.add(eventIdOf("error", data), "error.occurred", { message, code });
    }
    this.transcript.configure(settingsOf(type, data) ?? {});
    if (type === "request/header")
      this.transcript.configure({ system: asString(asObject(data.header).system) });
  }

  /** Records the usage of a request that is no step of the conversation, such as a compaction's. */
  #sideRequest(type: string, data: JsonObject): void {
    const { usage } = growth(noTokens, bucketsOf(data.usage) ?? noTokens);
    if (!usage) return;
    const id = eventIdOf("usage", [type, data.compactionId ?? data.usage]);
    this.transcript.add(id, "custom", { name: "usage", usage, ...(data.model && { model: data.model }) });
  }

  #delta(data: JsonObject): true {
    const chunk = asObject(data.chunk);
    this.#attempt.enter(data);
    this.#attempt.report(chunk.usage);
    this.#attempt.stream([...asArray(data.texts ?? data.args), chunk.text, chunk.argumentsDelta]);
    return true;
  }

  #userMessage(data: JsonObject, seq: number): boolean {
    const { id = data, source, content } = data;
    const sent = eventOfSentMessage(id);
    if (sent) {
      // The session holds this message under its sender's name, so the row is only kept.
      this.surface.append(seq, this.transcript.alias(sent));
      return false;
    }
    // In a subagent even a message of the kind "user" is its parent's prompt.
    const eventId =
      asObject(source).kind === "user" && !this.subagent
        ? this.transcript.add(eventIdOf("message", id), "user.message", messageData(content))
        : this.transcript.insert(eventIdOf("context", id), "custom", {
            ...contextData("user", content),
            source,
          });
    this.surface.append(seq, eventId);
    return true;
  }

  #assistantMessage(data: JsonObject, seq: number): true {
    const message = asObject(data.message);
    const { provider, model } = asObject(message.source);
    this.transcript.configure({ provider, model });
    let firstShown: string | undefined;
    for (const entry of asArray(message.content ?? data.content)) {
      const block = asObject(entry);
      const id = eventIdOf("message", message.id ?? block);
      const said = { content: block.text, interrupted: data.interrupted };
      if (block.type === "tool-call") firstShown ??= eventIdOf("call", block.id);
      if (block.type === "text") {
        const eventId = this.transcript.add(id, "agent.message", said);
        firstShown ??= eventId;
      } else if (block.type === "reasoning") this.transcript.add(id, "agent.thinking", said);
      // A call is recorded when it is made, by `tool/call`.
      else if (block.type !== "tool-call") this.transcript.keep("assistant/block", entry);
    }
    this.surface.append(seq, firstShown);
    this.#attempt.enter(data);
    this.#attempt.report(reportedUsage(data));
    this.#attempt.finish();
    return true;
  }

  #call(data: JsonObject, seq: number): true {
    const callId = asString(data.callId) ?? `seq-${seq}`;
    this.#callIdsBySeq.set(seq, callId);
    this.#lastCallId = callId;
    const response = data.step === undefined ? undefined : `${data.turn} ${data.step}`;
    this.transcript.call(
      callId,
      asString(data.name) ?? "unknown",
      decodeArguments(data.arguments),
      {},
      response,
    );
    return true;
  }

  #result(data: JsonObject, seq: number, callSeq: Json | undefined): true {
    const { source } = asObject(data.message);
    const named = asString(asObject(source).callId ?? resultBlock(data).toolCallId ?? data.callId);
    const callId = named ?? this.#callIdsBySeq.get(callSeq);
    const result = resultData(data);
    if (asString(result.result)?.startsWith(`Error: ${denialText}`)) this.#refusals.set(callId, "hook");
    const refusal = result.status === "error" ? this.#refusals.get(callId) : undefined;
    if (callId && refusal === "hook") this.transcript.decide(callId, "denied", "rule");
    const tool = callId && this.transcript.openCall(callId)?.tool;
    const outcome = { ...statedOutcome(tool, result), ...(refusal && { ran: false }) };
    this.transcript.result(callId, { ...result, ...outcome }, result);
    this.surface.append(seq, undefined);
    this.#refusals.delete(callId);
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
    this.#askedCalls.set(id, callId);
    const data = { tool: toolName, params: call?.params, toolCallId: call?.id, callId, reason };
    this.transcript.add(eventIdOf("approval", id), "tool.approval.requested", data);
    return true;
  }

  #decided({ id, outcome }: JsonObject): true {
    if (decisionOf(outcome) !== "allowed") this.#refusals.set(this.#askedCalls.get(id), "approval");
    this.#askedCalls.delete(id);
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
