import { asCount, asObject, asString, isObject, type Json, type JsonObject } from "@trajectory/core";
import type { Context, Format, Mapper, Row, Sink } from "../format.ts";
import { digest, eventIdOf, sessionIdOf } from "../ids.ts";
import { messageData, type RestorePoint, Transcript } from "../transcript.ts";
import { folderOf, isInjected, readItem } from "./items.ts";
import { Replay } from "./replay.ts";

/** The oldest rollouts open with a bare header, and go on with bare items. */
const isBareHeader = (row: JsonObject): boolean =>
  row.type === undefined && typeof row.id === "string" && "timestamp" in row && "instructions" in row;

export const codex: Format = {
  name: "Codex",
  recognizes: (row) => (row.type === "session_meta" && isObject(row.payload)) || isBareHeader(row),
  open: (header, context, sink) => new CodexMapper(header.value, context, sink),
};

/** These tell the terminal what a response item records as well. */
const echoes = new Set(["agent_message", "agent_reasoning", "AgentMessage", "Reasoning"]);

const spawnerOf = (meta: JsonObject): string | undefined =>
  asString(
    asObject(asObject(asObject(meta.source).subagent).thread_spawn).parent_thread_id ?? meta.parent_thread_id,
  );

class CodexMapper implements Mapper {
  readonly #transcript: Transcript;
  readonly #replay = new Replay();
  readonly #meta: JsonObject;
  readonly #bare: boolean;
  /** Where the thread works, and where its parent did the work that it replays. */
  readonly #folders: { own?: string; copied?: string };
  #totalTokens: string | undefined;
  #turnStart: RestorePoint | undefined;
  /** Where the session stood before each of the user's turns that has not been rolled back. */
  readonly #beforeTurns: RestorePoint[] = [];

  constructor(header: JsonObject, context: Context, sink: Sink) {
    this.#bare = isBareHeader(header);
    const meta = this.#bare ? header : asObject(header.payload);
    this.#meta = meta;
    const transcript = new Transcript(
      context.session ?? sessionIdOf(asString(meta.id) ?? digest(meta)),
      sink,
    );
    this.#transcript = transcript;
    const [spawner, forkedFrom] = [spawnerOf(meta), asString(meta.forked_from_id)];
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
      parentSessionId: spawner && sessionIdOf(spawner),
    });
    if (forkedFrom) transcript.add("forked", "session.forked", { parentSessionId: sessionIdOf(forkedFrom) });
  }

  read({ line, value: row }: Row): void {
    if (row.record_type === "state") return;
    const payload = isObject(row.payload) ? row.payload : row;
    this.#transcript.at(line, row.timestamp);
    const usage = this.#usage(payload);
    const copied = this.#replay.isCopy(row, payload, Boolean(payload.forked_from_id ?? spawnerOf(payload)));
    const whose = copied ? "copied" : "own";
    this.#folders[whose] = folderOf(row, payload) ?? this.#folders[whose];
    this.#transcript.cwd = this.#folders[whose];
    if (copied) this.#transcript.keepInherited(row);
    else if (!this.#map(row, payload)) {
      const kind = row.type === "event_msg" || row.type === "response_item" ? payload.type : row.type;
      this.#transcript.keep(asString(kind) ?? (isBareHeader(row) ? "session_meta" : "unknown"), row, {
        usage,
      });
    }
  }

  /** Returns whether the events that it added say all that the row does. */
  #map(row: JsonObject, payload: JsonObject): boolean {
    if (row.type === "event_msg") return this.#notification(row, payload);
    if (row.type === "turn_context") {
      const { model, approval_policy, sandbox_policy } = payload;
      this.#transcript.configure({ model, approvalPolicy: approval_policy, sandboxPolicy: sandbox_policy });
      return false;
    }
    // In every later layout a notification tells the user's messages from context given in the user's role.
    if (this.#bare && payload.role === "user") return this.#prompt(row, messageData(payload.content));
    return (this.#bare || row.type === "response_item") && readItem(payload, this.#transcript);
  }

  #notification(row: JsonObject, payload: JsonObject): boolean {
    const item = asObject(payload.item);
    const type = asString(payload.type === "item_completed" ? item.type : payload.type) ?? "";
    const paginated = this.#meta.history_mode === "paginated";
    if (type === "UserMessage" && paginated) return this.#prompt(row, messageData(item.content));
    if (type === "user_message" && !paginated) {
      const images = [payload.images ?? [], payload.local_images ?? []].flat();
      return this.#prompt(row, {
        ...messageData(payload.message),
        attachments: images.length > 0 ? images : undefined,
      });
    }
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

  /** The last request's usage is reported over and over; it is new only when the total has moved. */
  #usage(payload: JsonObject): JsonObject | undefined {
    if (payload.type !== "token_count" || !isObject(payload.info)) return undefined;
    const total = digest(payload.info.total_token_usage);
    if (total === this.#totalTokens) return undefined;
    this.#totalTokens = total;
    const last = asObject(payload.info.last_token_usage);
    return {
      input_tokens: asCount(last.input_tokens),
      cache_read_tokens: asCount(last.cached_input_tokens),
      output_tokens: asCount(last.output_tokens),
    };
  }
}
