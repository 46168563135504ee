import { asArray, asCount, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { eventIdOf, sessionIdOf } from "../ids.ts";
import { messageData, type RestorePoint, resultOf, type Transcript } from "../transcript.ts";
import { type Buckets, growth, noTokens, type Usage } from "../usage.ts";
import { deniedBy, promptOf } from "./rows.ts";

/** The model named on text that Claude Code made up itself. */
const synthetic = "<synthetic>";

export const subagentSessionId = (root: string, agentId: string): string =>
  sessionIdOf(`${root}.agent-${agentId}`);

function blocksOf(row: JsonObject): JsonObject[] {
  const { content } = asObject(row.message);
  return typeof content === "string" ? [{ type: "text", text: content }] : asArray(content).map(asObject);
}

/** Maps the rows of one Claude Code session. */
export class ClaudeEvents {
  readonly #counted = new Map<string, Buckets>();
  /** Where the session stood before each prompt, by the row that the prompt follows. */
  readonly #beforePrompts = new Map<string, RestorePoint>();
  #titledByUser = false;

  constructor(
    private readonly transcript: Transcript,
    private readonly rootSessionId: string,
  ) {}

  read(row: JsonObject): void {
    const id = eventIdOf("row", row.uuid ?? row);
    const results = row.type === "user" ? blocksOf(row).filter(({ type }) => type === "tool_result") : [];
    // Resuming and compacting can write a row a second time.
    if (row.uuid && this.transcript.ids.has(id))
      this.transcript.keep("repeated", row, { usage: this.#usage(row) });
    else if (row.type === "assistant") this.#assistant(id, row);
    else if (results.length > 0) this.#results(id, row, results);
    else if (!this.#prompt(id, row) && !this.#settings(row)) {
      const name = [row.type, row.subtype ?? asObject(row.attachment).type].filter(asString).join("/");
      this.transcript.add(id, "custom", { name: name || "unknown", record: row });
    }
  }

  #prompt(id: string, row: JsonObject): boolean {
    const prompt = promptOf(row);
    if (prompt === undefined) return false;
    if (row.type === "user" && row.parentUuid) {
      // Two prompts follow one row only when the user went back and asked anew.
      const parent = eventIdOf("row", row.parentUuid);
      const earlier = this.#beforePrompts.get(parent);
      if (earlier) this.transcript.restore(earlier);
      else this.#beforePrompts.set(parent, this.transcript.restorePoint());
    }
    this.transcript.configure({ permissionMode: row.permissionMode });
    this.transcript.add(id, "user.message", messageData(prompt));
    return true;
  }

  /** Claude Code writes these rows over and over; only a change is an event. */
  #settings(row: JsonObject): boolean {
    this.#titledByUser ||= row.type === "custom-title";
    if (row.type === "permission-mode") this.transcript.configure({ permissionMode: row.permissionMode });
    else if (row.type === "custom-title") this.transcript.configure({ title: row.customTitle });
    else if (row.type === "ai-title" && !this.#titledByUser)
      this.transcript.configure({ title: row.aiTitle });
    else return false;
    return true;
  }

  #assistant(id: string, row: JsonObject): void {
    const { model, content } = asObject(row.message);
    if (row.isApiErrorMessage) {
      this.transcript.add(id, "error.occurred", { message: messageData(content).content, code: row.error });
      return;
    }
    if (model !== synthetic) this.transcript.configure({ model });
    let usage = this.#usage(row);
    const blocks = blocksOf(row);
    for (const block of blocks.length > 0 ? blocks : [{}]) {
      this.#block(id, block, { usage, synthetic: model === synthetic || undefined });
      usage = undefined;
    }
    this.#seen(id);
  }

  #block(id: string, block: JsonObject, more: JsonObject): void {
    const { transcript } = this;
    const callId = asString(block.id);
    if (block.type === "text") transcript.add(id, "agent.message", { content: block.text, ...more });
    else if (block.type === "thinking" && block.thinking) {
      transcript.add(id, "agent.thinking", { content: block.thinking, ...more });
    } else if (block.type === "tool_use" && callId && !transcript.ids.has(eventIdOf("call", callId))) {
      transcript.call(callId, asString(block.name) ?? "unknown", block.input, more);
    } else
      transcript.add(id, "custom", {
        name: `assistant/${asString(block.type) ?? "empty"}`,
        record: block,
        ...more,
      });
  }

  /** Each row of a response repeats its usage so far. */
  #usage(row: JsonObject): Usage | undefined {
    const message = asObject(row.message);
    if (row.type !== "assistant" || message.model === synthetic) return undefined;
    const reported = asObject(message.usage);
    const response = eventIdOf("response", message.id ?? row.requestId ?? row.uuid);
    const { counted, usage } = growth(this.#counted.get(response) ?? noTokens, [
      asCount(reported.input_tokens),
      asCount(reported.cache_read_input_tokens),
      asCount(reported.cache_creation_input_tokens),
      asCount(reported.output_tokens),
    ]);
    this.#counted.set(response, counted);
    return usage;
  }

  #results(id: string, row: JsonObject, results: JsonObject[]): void {
    for (const result of results) {
      const callId = asString(result.tool_use_id);
      if (callId && this.transcript.ids.has(eventIdOf("result", callId)))
        this.transcript.keep("repeated", result);
      else this.#result(callId, row, result);
    }
    const others: Json[] = blocksOf(row).filter(({ type }) => type !== "tool_result");
    if (others.length > 0) this.transcript.add(id, "custom", { name: "user", record: others });
    this.#seen(id);
  }

  #result(callId: string | undefined, row: JsonObject, result: JsonObject): void {
    const refuser = result.is_error ? deniedBy(row, result) : undefined;
    if (callId && refuser) {
      const call = this.transcript.openCall(callId);
      const approvalId = this.transcript.add(eventIdOf("approval", callId), "tool.approval.requested", {
        tool: call?.tool,
        params: call?.params,
        toolCallId: eventIdOf("call", callId),
        callId,
      });
      const decider = refuser === "rule" ? { source: "rule" } : { decidedBy: "user" };
      const decision = { approvalId, decision: "denied", callId, ...decider };
      this.transcript.add(eventIdOf("decision", callId), "tool.approval.resolved", decision);
    }
    const agentId = asString(asObject(row.toolUseResult).agentId);
    this.transcript.result(callId, {
      status: result.is_error ? "error" : "success",
      result: resultOf(result.content),
      subagentSessionId: agentId && subagentSessionId(this.rootSessionId, agentId),
    });
  }

  /** Calls and results take their ids from the call, and would leave their row's own id unused. */
  #seen(id: string): void {
    if (!this.transcript.ids.has(id)) this.transcript.ids.next(id);
  }
}
