import { asCount, asObject, asString, isObject, type Json, type JsonObject } from "@trajectory/core";
import { CopiedHistory } from "../copied-history.ts";
import type { Context, Format, Mapper, Row, Sink } from "../format.ts";
import { digest, eventIdOf } from "../ids.ts";
import { historyMarkOf, ResumedTranscript, resumptionAt, sessionOfAgent } from "../resume/transcript.ts";
import { contextData, messageData, type RestorePoint, Transcript } from "../transcript.ts";
import { compactedMessages, folderOf, isContext, isInjected, readItem, spawnerOf } from "./items.ts";
import { CodexOutcomes } from "./outcomes.ts";
import { Replay } from "./replay.ts";
import { CodexUsage } from "./usage.ts";

/** The oldest rollouts open with a bare header, and go on with bare items. */
const isBareHeader = (row: JsonObject): boolean =>
  row.type === undefined && typeof row.id === "string" && "timestamp" in row && "instructions" in row;

export const codex: Format = {
  name: "Codex",
  recognizes: (row) => (row.type === "session_meta" && isObject(row.payload)) || isBareHeader(row),
  open: (header, context, sink) => new CodexMapper(header.value, context, sink),
};

/** Notifications that only repeat a response item for the terminal. */
const echoes = new Set(["agent_message", "agent_reasoning", "AgentMessage", "Reasoning"]);

/** Where the conversation's rows go: to the thread's own events, or to the history that it copied. */
interface Target {
  transcript: Transcript;
  outcomes: CodexOutcomes;
  /** Every message in the user's role is recorded as context, since no notification makes a prompt of it. */
  allContext: boolean;
}

class CodexMapper implements Mapper {
  readonly #transcript: Transcript;
  readonly #replay = new Replay();
  readonly #meta: JsonObject;
  readonly #bare: boolean;
  /** The thread's working folder, and that of the parent whose rows it has copied. */
  readonly #folders: { own?: string; copied?: string };
  readonly #usage = new CodexUsage();
  readonly #outcomes: CodexOutcomes;
  readonly #copied = new CopiedHistory();
  readonly #copiedOutcomes = new CodexOutcomes(this.#copied);
  #turnStart: RestorePoint | undefined;
  /** Where the session stood before each of the user's turns that has not been rolled back. */
  readonly #beforeTurns: RestorePoint[] = [];

  constructor(header: JsonObject, context: Context, sink: Sink) {
    this.#bare = isBareHeader(header);
    const meta = this.#bare ? header : asObject(header.payload);
    this.#meta = meta;
    const resumption = resumptionAt(header, meta.id);
    const sessionId = context.session ?? sessionOfAgent(asString(meta.id) ?? digest(meta), resumption);
    const transcript = resumption
      ? new ResumedTranscript(resumption, sessionId, sink)
      : new Transcript(sessionId, sink);
    this.#transcript = transcript;
    this.#outcomes = new CodexOutcomes(transcript);
    const [spawner, forkedFrom] = [spawnerOf(meta), asString(meta.forked_from_id)].map(
      (id) => id && sessionOfAgent(id, context.resumedParent),
    );
    transcript.cwd = asString(meta.cwd);
    this.#folders = { own: transcript.cwd, copied: transcript.cwd };
    transcript.at(1, header.timestamp);
    transcript.add("created", "session.created", {
      config: {
        agent: "codex",
        agentVersion: meta.cli_version,
        cwd: meta.cwd,
        gitBranch: asObject(meta.git).branch,
      },
      parentSessionId: spawner,
    });
    if (forkedFrom) transcript.add("forked", "session.forked", { parentSessionId: forkedFrom });
  }

  read({ line, value: row }: Row): void {
    if (row.record_type === "state") return;
    const payload = isObject(row.payload) ? row.payload : row;
    this.#transcript.at(line, row.timestamp);
    if (this.#transcript instanceof ResumedTranscript) {
      if (row.trajectory) {
        this.#history(row, payload, this.#transcript);
        return;
      }
      this.#transcript.begin();
    }
    const usage = this.#usage.of(row, payload);
    const copied = this.#replay.isCopy(row, payload, Boolean(payload.forked_from_id ?? spawnerOf(payload)));
    const whose = copied ? "copied" : "own";
    this.#folders[whose] = folderOf(row, payload) ?? this.#folders[whose];
    this.#transcript.cwd = this.#folders[whose];
    if (copied) this.#inherit(row, payload);
    else if (!this.#map(row, payload)) {
      const kind = row.type === "event_msg" || row.type === "response_item" ? payload.type : row.type;
      this.#transcript.keep(asString(kind) ?? (isBareHeader(row) ? "session_meta" : "unknown"), row, usage);
    }
  }

  /** Reads a row that `session resume` wrote, which repeats what the session holds. */
  #history(row: JsonObject, payload: JsonObject, transcript: ResumedTranscript): void {
    const { follows } = historyMarkOf(row.trajectory);
    if (follows) this.#beforeTurns.push(transcript.storedPoint(follows));
    if (row.type === "session_meta") this.#map(row, payload);
  }

  /** Returns whether the events that it added say all that the row does. */
  #map(row: JsonObject, payload: JsonObject): boolean {
    if (row.type === "event_msg") return this.#notification(row, payload);
    if (row.type === "turn_context") {
      const { model, approval_policy, sandbox_policy } = payload;
      this.#transcript.configure({ model, approvalPolicy: approval_policy, sandboxPolicy: sandbox_policy });
      return false;
    }
    if (row.type === "session_meta") {
      const { text = payload.base_instructions } = asObject(payload.base_instructions);
      this.#transcript.configure({ system: asString(text) });
      return false;
    }
    // In every later layout a notification tells the user's messages from context given in the user's role.
    if (this.#bare && payload.role === "user" && this.#prompt(row, messageData(payload.content))) return true;
    // A subagent's prompts are its parent's words, and so are context too.
    const allContext = Boolean(asObject(this.#meta.source).subagent);
    return this.#conversation(row, payload, {
      transcript: this.#transcript,
      outcomes: this.#outcomes,
      allContext,
    });
  }

  /** A subagent's copy of its parent has no notifications, so prompts are taken from the items here. */
  #inherit(row: JsonObject, payload: JsonObject): void {
    this.#conversation(row, payload, {
      transcript: this.#copied,
      outcomes: this.#copiedOutcomes,
      allContext: true,
    });
    this.#copied.storeIn(this.#transcript, row);
  }

  /** Maps a row that adds to what the model is sent, or replaces it. Returns whether the row was one. */
  #conversation(row: JsonObject, payload: JsonObject, { transcript, outcomes, allContext }: Target): boolean {
    if (row.type === "compacted") {
      transcript.keep("compaction", row, { messages: compactedMessages(payload) });
      return true;
    }
    if (!this.#bare && row.type !== "response_item") return false;
    const { role, content } = payload;
    if (!role || role === "assistant") return readItem(payload, transcript, outcomes);
    if (role === "user" && !allContext && !isContext(payload)) return false;
    transcript.add(eventIdOf("record", row), "custom", contextData(role, content));
    return true;
  }

  #notification(row: JsonObject, payload: JsonObject): boolean {
    const item = asObject(payload.item);
    const type = asString(payload.type === "item_completed" ? item.type : payload.type) ?? "";
    const paginated = this.#meta.history_mode === "paginated";
    // We ask for a paginated rollout when we write one, which an older Codex does not know to honour.
    const legacy = !paginated || this.#transcript instanceof ResumedTranscript;
    if (type === "UserMessage" && paginated) return this.#prompt(row, messageData(item.content));
    if (type === "user_message" && legacy) {
      const images = [payload.images ?? [], payload.local_images ?? []].flat();
      return this.#prompt(row, {
        ...messageData(payload.message),
        attachments: images.length > 0 ? images : undefined,
      });
    }
    this.#outcomes.notification(type, payload.type === "item_completed" ? item : payload);
    if (type === "task_started") this.#turnStart = this.#transcript.restorePoint();
    else if (type === "thread_rolled_back") this.#rollBack(asCount(payload.num_turns));
    else if (type === "error" || type === "stream_error") {
      const data = { message: payload.message, code: payload.codex_error_info };
      this.#transcript.add(eventIdOf("error", row), "error.occurred", data);
    }
    return echoes.has(type);
  }

  #prompt(row: JsonObject, message: { content: string; attachments?: Json[] }): boolean {
    // A subagent's prompts are its parent's.
    if (isInjected(message.content) || asObject(this.#meta.source).subagent) return false;
    this.#beforeTurns.push(this.#turnStart ?? this.#transcript.restorePoint());
    this.#turnStart = undefined;
    this.#transcript.add(eventIdOf("message", row), "user.message", message);
    return true;
  }

  #rollBack(turns: number): void {
    const [target] = turns > 0 ? this.#beforeTurns.splice(-turns) : [];
    if (target) this.#transcript.restore(target);
  }
}
