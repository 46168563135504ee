/** A session's line as the conversation that another run of an agent starts from. */
import { asArray, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { joinOverflow, type RecordedEvent } from "@trajectory/core/events";
import { conversationOf, type Said, type Turn } from "@trajectory/core/render";
import { describesSurroundings } from "../codex/items.ts";
import type { HistoryMark } from "./transcript.ts";

/** The DeepSeek Harness's words for messages that describe its surroundings. */
const surroundingForms = new Set<unknown>(["snapshot", "instructions", "catalog"]);

/** The names under which the importers keep reasoning that has no text. */
const sealedReasoning = new Set<unknown>(["reasoning", "assistant/thinking", "assistant/redacted_thinking"]);

interface Image {
  mediaType: string;
  base64: string;
}

export class History {
  readonly system: string | undefined;
  /** Without what each agent says anew about its instructions, tools and surroundings. */
  readonly turns: Turn[];
  /** The settings at the end of the line. */
  readonly config: JsonObject = {};
  title: string | undefined;
  /** The commit that the log last says was checked out. */
  commit: string | undefined;
  /** The line has reasoning that was recorded only in its provider's encrypted form. */
  readonly hasSealedReasoning: boolean;
  readonly erasedEvents: number;
  readonly #places = new Map<number, { agent: Json | undefined; id: string; follows: string | undefined }>();

  constructor(line: readonly RecordedEvent[]) {
    for (const [at, { seq, id, type, data }] of line.entries()) {
      if (type === "session.created" || type === "session.config_changed") {
        const config = asObject(data.config);
        Object.assign(this.config, config);
        this.title = asString(config.title ?? data.title) ?? this.title;
        this.commit = asString(config.gitCommit) ?? this.commit;
      } else if (data.name === "session_meta") {
        const { payload = data.record } = asObject(data.record);
        this.commit = asString(asObject(asObject(payload).git).commit_hash) ?? this.commit;
      }
      this.#places.set(seq, { agent: this.config.agent, id, follows: line[at - 1]?.id });
    }
    this.hasSealedReasoning = line.some(({ data }) => sealedReasoning.has(data.name));
    this.erasedEvents = line.filter(({ erased }) => erased).length;
    const { system, turns } = conversationOf(joinOverflow(line));
    this.system = system;
    this.turns = turns
      .map((turn) => (turn.role === "user" ? { ...turn, texts: turn.texts.filter(isConversation) } : turn))
      .filter(({ role, texts, calls }) => role !== "system" && texts.length + calls.length > 0);
  }

  /** The turns, grouped as agents count them: what the user said, and all that the agent did before the user spoke again. */
  rounds(): Turn[][] {
    const rounds: Turn[][] = [];
    for (const [at, turn] of this.turns.entries()) {
      if (at === 0 || (turn.role === "user" && this.turns[at - 1]?.role !== "user")) rounds.push([]);
      rounds.at(-1)?.push(turn);
    }
    return rounds;
  }

  /** The agent that recorded an event. A session that was resumed before may hold the work of several. */
  agentOf({ seq }: RecordedEvent): Json | undefined {
    return this.#places.get(seq)?.agent;
  }

  markOf(event: RecordedEvent): HistoryMark {
    const place = this.#places.get(event.seq);
    // Copied history is stored inside another event, so there is no going back to the middle of it.
    const isPrompt = event.type === "user.message" && place?.id === event.id;
    return { eventId: event.id, follows: isPrompt ? place.follows : undefined };
  }
}

function isConversation({ text, event }: Said): boolean {
  if (event.type !== "custom") return true;
  return !describesSurroundings(text) && !surroundingForms.has(asObject(event.data.source).form);
}

/** The blocks of a message or a result that are not text. */
export function attachmentsOf(event: RecordedEvent | undefined): Json[] {
  const { attachments, content, result } = event?.data ?? {};
  const isMedia = (block: Json): boolean => /image|audio|document/.test(asString(asObject(block).type) ?? "");
  return [...asArray(attachments), ...asArray(content ?? result).filter(isMedia)];
}

/** The images that the event holds whole, in a type that the models take. */
export function imagesOf(event: RecordedEvent | undefined): Image[] {
  return attachmentsOf(event).flatMap((block) => {
    const { source, image_url = block } = asObject(block);
    const { media_type, data } = asObject(source);
    const url = asString(data)
      ? `data:${media_type};base64,${data}`
      : asString(asObject(image_url).url ?? image_url);
    const [prefix, mediaType] = /^data:(image\/(?:png|jpeg|gif|webp));base64,/.exec(url ?? "") ?? [];
    const base64 = url?.slice(prefix?.length) ?? "";
    // A mask or a cut would make an image that the model's API refuses, in every later request.
    const whole = base64 !== "" && base64.length % 4 === 0 && !/[^A-Za-z0-9+/=]/.test(base64);
    return mediaType && whole ? [{ mediaType, base64 }] : [];
  });
}
