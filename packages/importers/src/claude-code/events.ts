import { asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { eventIdOf, subagentSessionId } from "../ids.ts";
import {
  contextData,
  messageData,
  type Place,
  type RestorePoint,
  resultOf,
  type Transcript,
} from "../transcript.ts";
import { decisionIn, filesChangedByCommand, hookDecision, resultStatus } from "./results.ts";
import { blocksOf, goesOnAfterOutput, isCommandOutput, synthetic, typedCommand, userRowOf } from "./rows.ts";
import { ClaudeUsage, responseOf } from "./usage.ts";

/** Maps the rows of one Claude Code session. */
export class ClaudeEvents {
  readonly #usage = new ClaudeUsage();
  /** Where the session stood before each prompt, by the row that the prompt follows. */
  readonly #beforePrompts = new Map<string, RestorePoint>();
  #titledByUser = false;
  /** The slash command that was just typed. It becomes a prompt if the model answers it. */
  #command: { content: string; place: Place } | undefined;
  /** What a hook answered in a person's place, for each call whose result has yet to come. */
  readonly #hookDecisions = new Map<Json | undefined, Json | undefined>();
  /** The first row that the latest compaction left in the conversation. */
  #keptFrom: string | undefined;

  constructor(
    private readonly transcript: Transcript,
    private readonly rootSessionId: string,
  ) {}

  read(row: JsonObject): void {
    const id = eventIdOf("row", row.uuid ?? row);
    const results = row.type === "user" ? blocksOf(row).filter(({ type }) => type === "tool_result") : [];
    // Resuming and compacting can write a row a second time.
    if (row.uuid && this.transcript.ids.has(id))
      this.transcript.keep("repeated", row, { usage: this.#usage.main(row) });
    else if (row.type === "assistant") this.#assistant(id, row);
    else if (results.length > 0) this.#results(id, row, results);
    else if (!this.#user(id, row) && !this.#settings(row)) this.#keep(id, row);
    this.#billOthers(row);
  }

  /** Notes where the session stood before a prompt that it holds already, in case the user goes back to that. */
  promptAfter(parentUuid: Json | undefined, before: RestorePoint): void {
    if (parentUuid) this.#beforePrompts.set(eventIdOf("row", parentUuid), before);
  }

  #keep(id: string, row: JsonObject): void {
    const { type, systemPrompt, toolUseID, decision } = asObject(row.attachment);
    if (type === "hook_permission_decision") this.#hookDecisions.set(toolUseID, decision);
    if (type === "prompt_snapshot" && systemPrompt)
      this.transcript.configure({ system: messageData(systemPrompt).content });
    if (row.subtype === "compact_boundary") {
      const { headUuid } = asObject(asObject(row.compactMetadata).preservedSegment);
      this.#keptFrom = headUuid ? eventIdOf("row", headUuid) : undefined;
    }
    const name = [row.type, row.subtype ?? type].filter(asString).join("/");
    this.transcript.add(id, "custom", { name: name || "unknown", record: row });
    if (row.subtype === "local_command") this.#localCommand(row);
  }

  /** Some releases write a built-in command, and what it printed, as system rows. */
  #localCommand(row: JsonObject): void {
    this.#settleCommand(row);
    const content = typedCommand(asString(row.content) ?? "");
    if (content && goesOnAfterOutput(content)) this.#command = { content, place: this.transcript.place };
  }

  /** Forgets the command that was just typed, if this row shows that it stayed local. */
  #settleCommand(row: JsonObject): void {
    // Meta rows hold the text that a command stands for.
    if (!this.#command || row.isMeta) return;
    if (!goesOnAfterOutput(this.#command.content) || !isCommandOutput(row)) this.#command = undefined;
  }

  /** Maps a row in the user's role, and returns whether it was one. */
  #user(id: string, row: JsonObject): boolean {
    const said = userRowOf(row);
    if (!said) return false;
    const { kind, content } = said;
    this.#settleCommand(row);
    if (kind === "prompt") this.#prompt(id, row, content);
    else if (kind === "command") {
      this.#keep(id, row);
      this.#command = { content, place: this.transcript.place };
    } else if (row.isCompactSummary) {
      const messages = [{ role: "user", content: messageData(content).content }];
      this.transcript.add(id, "custom", { name: "compaction", messages, keepFrom: this.#keptFrom });
    } else this.transcript.add(id, "custom", contextData("user", content));
    return true;
  }

  #prompt(id: string, row: JsonObject, prompt: Json): void {
    if (row.type === "user" && row.parentUuid) {
      // Two prompts follow one row only when the user went back and asked anew.
      const parent = eventIdOf("row", row.parentUuid);
      const earlier = this.#beforePrompts.get(parent);
      if (earlier) this.transcript.restore(earlier);
      else this.#beforePrompts.set(parent, this.transcript.restorePoint());
    }
    this.transcript.configure({ permissionMode: row.permissionMode });
    this.transcript.add(id, "user.message", messageData(prompt));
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
    if (this.#command && (model !== synthetic || row.isApiErrorMessage)) {
      const { content, place } = this.#command;
      this.transcript.insert(eventIdOf("prompt", place.after), "user.message", { content }, place);
    }
    this.#command = undefined;
    if (row.isApiErrorMessage) {
      this.transcript.add(id, "error.occurred", { message: messageData(content).content, code: row.error });
      return;
    }
    if (model !== synthetic) this.transcript.configure({ model });
    let usage = this.#usage.main(row);
    const blocks = blocksOf(row);
    for (const block of blocks.length > 0 ? blocks : [{}]) {
      this.#block(id, row, block, { usage, synthetic: model === synthetic || undefined });
      usage = undefined;
    }
    this.#seen(id);
  }

  #block(id: string, row: JsonObject, block: JsonObject, more: JsonObject): void {
    const { transcript } = this;
    const callId = asString(block.id);
    if (block.type === "text") transcript.add(id, "agent.message", { content: block.text, ...more });
    else if (block.type === "thinking" && block.thinking) {
      transcript.add(id, "agent.thinking", { content: block.thinking, ...more });
    } else if (block.type === "tool_use" && callId && !transcript.ids.has(eventIdOf("call", callId))) {
      transcript.call(callId, asString(block.name) ?? "unknown", block.input, more, responseOf(row));
    } else
      transcript.add(id, "custom", {
        name: `assistant/${asString(block.type) ?? "empty"}`,
        record: block,
        ...more,
      });
  }

  /** Records what other models billed for this row. */
  #billOthers(row: JsonObject): void {
    for (const { id, ...billed } of this.#usage.others(row))
      this.transcript.insert(id, "custom", { name: "usage", ...billed });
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
    const decided = decisionIn(row, result) ?? hookDecision(this.#hookDecisions.get(callId), result);
    this.#hookDecisions.delete(callId);
    if (callId && decided) this.transcript.decide(callId, decided.decision, decided.decider);
    const status = resultStatus(row, result);
    const files = filesChangedByCommand(row);
    // On the result of a command that failed, the files would be read as writes that failed too.
    if (files && status !== "success") {
      const changes = { name: "nested_call", tool: "Edit", status: "success", files, parentCallId: callId };
      this.transcript.add(eventIdOf("nested", callId), "custom", changes);
    }
    const agentId = asString(asObject(row.toolUseResult).agentId);
    this.transcript.result(callId, {
      status,
      ran: decided?.decision === "denied" ? false : undefined,
      files: status === "success" ? files : undefined,
      result: resultOf(result.content),
      subagentSessionId: agentId && subagentSessionId(this.rootSessionId, agentId),
    });
  }

  /** Marks a row's id as used, so that a repeat is noticed. Calls and results take their ids from the call. */
  #seen(id: string): void {
    if (!this.transcript.ids.has(id)) this.transcript.ids.next(id);
  }
}
