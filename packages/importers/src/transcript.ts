import {
  asString,
  isObject,
  type Json,
  type JsonObject,
  measureValue,
  parseJson,
  secondMs,
  skipSpace,
  stringifyJson,
} from "@trajectory/core";
import type { EventType } from "@trajectory/core/events";
import { parseTimestamp } from "@trajectory/core/events";
import { eventItem, type Sink } from "./format.ts";
import { eventIdOf, Occurrences } from "./ids.ts";

/** Tool arguments that nest deeper stay the text that they came as, so that the server accepts their event. */
const argumentsNestingMax = 100;

/** A point that the session can be restored to. */
export interface RestorePoint {
  eventId: string;
  config: ReadonlyMap<string, string>;
}

export interface OpenCall {
  id: string;
  tool: string;
  params: Json | undefined;
  time: number | undefined;
}

/** Unix milliseconds, if `value` is a time that the server takes. One without a zone is taken for UTC. */
export function timeOf(value: Json | undefined): number | undefined {
  if (typeof value !== "number" && typeof value !== "string") return undefined;
  const parsed = parseTimestamp(value);
  if ("ms" in parsed) return parsed.ms;
  return typeof value === "string" && /\d$/.test(value) ? timeOf(`${value}Z`) : undefined;
}

/** Why a value that is meant as a date cannot be used. Logs with their times taken out hold small numbers or words. */
function timeProblem(value: Json | undefined): string | undefined {
  if (typeof value !== "number" && typeof value !== "string") return undefined;
  const meant = typeof value === "number" ? value >= Date.UTC(2000, 0) / secondMs : /\b20\d\d\b/.test(value);
  const parsed = parseTimestamp(value);
  return meant && "problem" in parsed ? parsed.problem : undefined;
}

/** The object that JSON text spells; anything else as it is. */
export function decodeArguments(value: Json | undefined): Json | undefined {
  if (typeof value !== "string") return value;
  const start = skipSpace(value, 0);
  if (value[start] !== "{" || measureValue(value, start, argumentsNestingMax).depth > argumentsNestingMax) {
    return value;
  }
  try {
    return parseJson(value);
  } catch {
    return value;
  }
}

/** A message's text, and its other blocks (images and the like) as attachments. */
export function messageData(content: Json | undefined): { content: string; attachments?: Json[] } {
  const blocks = Array.isArray(content) ? content : [content ?? ""];
  const textOf = (block: Json): string | undefined => asString(isObject(block) ? block.text : block);
  const attachments = blocks.filter((block) => textOf(block) === undefined);
  return {
    content: blocks.flatMap((block) => textOf(block) ?? []).join("\n"),
    attachments: attachments.length > 0 ? attachments : undefined,
  };
}

/** A tool's output: plain text if that is all there is, or else its blocks. */
export function resultOf(content: Json | undefined): Json | undefined {
  const message = messageData(content);
  return message.attachments ? content : message.content;
}

/** Writes one session's events, and remembers what later events refer to. */
export class Transcript {
  cwd: string | undefined;
  readonly ids = new Occurrences();
  #line = 1;
  #time: number | undefined;
  #timeReported = false;
  #lastEventId = "created";
  #config: ReadonlyMap<string, string> = new Map();
  readonly #openCalls = new Map<string, OpenCall>();

  constructor(
    readonly sessionId: string,
    private readonly sink: Sink,
  ) {}

  /** Moves on to a row. One without a usable time takes that of the row before. */
  at(line: number, time: Json | undefined): void {
    this.#line = line;
    const ms = timeOf(time);
    this.#time = ms ?? this.#time;
    const problem = ms === undefined && !this.#timeReported && timeProblem(time);
    if (!problem) return;
    this.#timeReported = true;
    this.damage(
      `has an unusable time (${problem}); such rows go in with the last usable time, or the present one`,
    );
  }

  /** Returns the id that the event was given. */
  add(id: string, type: EventType, data: JsonObject): string {
    this.#lastEventId = this.ids.next(id);
    // Reports group tokens by the model named beside them.
    const billed = data.usage
      ? { model: parseJson(this.#config.get("model") ?? "null") ?? undefined, ...data }
      : data;
    const event = { id: this.#lastEventId, type, timestamp: this.#time, data: billed };
    this.sink(eventItem({ sessionId: this.sessionId, event }, this.#line, this.cwd));
    return event.id;
  }

  /** Keeps a record that has no event type of its own. */
  keep(name: string, record: Json, more: JsonObject = {}): void {
    this.add(eventIdOf("record", record), "custom", { name, record, ...more });
  }

  /** Keeps a record that a fork copied from its parent, in a form that no report counts. */
  keepInherited(record: Json): void {
    this.keep("inherited", record);
  }

  damage(message: string): void {
    this.sink({ kind: "damage", line: this.#line, message });
  }

  /** Records those of `settings` that changed. */
  configure(settings: JsonObject): void {
    const changed = Object.entries(settings).filter(
      ([name, value]) => value !== undefined && this.#config.get(name) !== stringifyJson(value),
    );
    if (changed.length === 0) return;
    const texts = changed.map(([name, value]) => [name, stringifyJson(value)] as const);
    this.#config = new Map([...this.#config, ...texts]);
    const config = Object.fromEntries(changed);
    this.add(eventIdOf("config", config), "session.config_changed", { config });
  }

  call(callId: string, tool: string, params: Json | undefined, more: JsonObject = {}): void {
    const key = eventIdOf("call", callId);
    const id = this.add(key, "tool.call", { tool, params, callId, ...more });
    this.#openCalls.set(key, { id, tool, params, time: this.#time });
  }

  openCall(callId: string): OpenCall | undefined {
    return this.#openCalls.get(eventIdOf("call", callId));
  }

  /** A call's event id follows from the agent's id for it, so a result may come before its call. */
  result(callId: string | undefined, data: JsonObject): void {
    if (callId === undefined) {
      this.add(eventIdOf("result", data), "tool.result", data);
      return;
    }
    const key = eventIdOf("call", callId);
    const call = this.#openCalls.get(key);
    this.#openCalls.delete(key);
    const elapsedMs = call?.time && this.#time && this.#time > call.time ? this.#time - call.time : undefined;
    this.add(eventIdOf("result", callId), "tool.result", {
      toolCallId: call?.id ?? key,
      duration_ms: elapsedMs,
      ...data,
    });
  }

  restorePoint(): RestorePoint {
    return { eventId: this.#lastEventId, config: this.#config };
  }

  restore({ eventId, config }: RestorePoint): void {
    this.#config = config;
    this.add(eventIdOf("restore", eventId), "session.restored", { toEvent: eventId });
  }
}
