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
import type { ImportedEvent } from "./imported.ts";

/** Tool arguments that nest deeper stay the text that they came as, so that the server accepts their event. */
const argumentsNestingMax = 100;

/** A point that the session can be restored to. */
export interface RestorePoint {
  eventId: string;
  config: ReadonlyMap<string, string>;
}

/** A position in the conversation: just after an event, at that event's time. */
export interface Place {
  after: string;
  timestamp: number | undefined;
}

/** Who allowed or refused a call. */
export type Decider = "person" | "rule";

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

/** The data of an event for text that the model was sent, and that no person typed. */
export function contextData(role: Json | undefined, content: Json | undefined): JsonObject {
  return { name: "context", role, ...messageData(content) };
}

/** A tool's output: plain text if that is all there is, or else its blocks. */
export function resultOf(content: Json | undefined): Json | undefined {
  const message = messageData(content);
  return message.attachments ? content : message.content;
}

/**
 * Writes one session's events, and remembers what later events refer to.
 *
 * Sessions that earlier releases imported are imported again, so an event keeps its id for good. A restore
 * names the last event before it, so an event that a release adds for a row must precede the row's others.
 */
export class Transcript {
  cwd: string | undefined;
  /** Set while rows are read that repeat another session's work. Their events are stored as `inherited`. */
  copying = false;
  readonly ids = new Occurrences();
  #line = 1;
  #time: number | undefined;
  #timeReported = false;
  #lastEventId = "created";
  #config: ReadonlyMap<string, string> = new Map();
  readonly #openCalls = new Map<string, OpenCall>();
  /** The model response whose calls are being recorded, and the last of them that came before any result. */
  #response: { key: string; lastCall: string; answered: boolean } | undefined;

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
    this.write({ id: this.#lastEventId, type, timestamp: this.#time, data });
    return this.#lastEventId;
  }

  /** The name by which later events refer to one that the session held before this log was read. */
  alias(eventId: string): string {
    return eventId;
  }

  /** Where the next event would go. */
  get place(): Place {
    return { after: this.#lastEventId, timestamp: this.#time };
  }

  /** Adds an event that names its place, so that `context` shows it there however late it is appended. */
  insert(id: string, type: EventType, data: JsonObject, { after, timestamp } = this.place): string {
    const event = { id: this.ids.next(id), type, timestamp, data: { ...data, after } };
    this.write(event);
    return event.id;
  }

  protected write(event: ImportedEvent): void {
    const { id, type, data = {} } = event;
    if (this.copying && (data.usage || !(type === "custom" || type.startsWith("session.")))) {
      const events = [{ id, type, data: { ...data, usage: undefined } }];
      event = { ...event, type: "custom", data: { name: "inherited", events } };
    } else if (data.usage) {
      // Reports group tokens by the model named beside them.
      event = {
        ...event,
        data: { model: parseJson(this.#config.get("model") ?? "null") ?? undefined, ...data },
      };
    }
    this.sink(eventItem({ sessionId: this.sessionId, event: this.renamed(event) }, this.#line, this.cwd));
  }

  /** The event with the ids that it is stored under. */
  protected renamed(event: ImportedEvent): ImportedEvent {
    return event;
  }

  /** Keeps a record that has no event type of its own. */
  keep(name: string, record: Json, more: JsonObject = {}): void {
    this.add(eventIdOf("record", record), "custom", { name, record, ...more });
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

  /** `response` names the model response that made the call, for logs that put results between its calls. */
  call(
    callId: string,
    tool: string,
    params: Json | undefined,
    more: JsonObject = {},
    response?: string,
  ): void {
    const key = eventIdOf("call", callId);
    const after =
      this.#response?.answered && this.#response.key === response ? this.#response.lastCall : undefined;
    const id = this.add(key, "tool.call", { tool, params, callId, after, ...more });
    this.#openCalls.set(key, { id, tool, params, time: this.#time });
    if (response && !after) this.#response = { key: response, lastCall: id, answered: false };
  }

  /** Records a decision that the log shows only by its effect, with the request that it implies. */
  decide(callId: string, decision: "allowed" | "denied", decider: Decider): void {
    const call = this.openCall(callId);
    const approvalId = this.add(eventIdOf("approval", callId), "tool.approval.requested", {
      tool: call?.tool,
      params: call?.params,
      toolCallId: call?.id ?? eventIdOf("call", callId),
      callId,
    });
    const by = decider === "rule" ? { source: "rule" } : { decidedBy: "user" };
    // Release 0.1.0 stored a denial as `decision` for a call that was allowed and then interrupted.
    this.add(eventIdOf(decision === "denied" ? "decision" : "allowed", callId), "tool.approval.resolved", {
      approvalId,
      decision,
      callId,
      ...by,
    });
  }

  /** Records how a call ended, when a row other than its result says so. */
  outcome(callId: string, data: JsonObject): void {
    const toolCallId = this.ids.latest(eventIdOf("call", callId));
    this.add(eventIdOf("outcome", callId), "custom", { name: "outcome", toolCallId, ...data });
  }

  openCall(callId: string): OpenCall | undefined {
    return this.#openCalls.get(eventIdOf("call", callId));
  }

  /**
   * A call's event id follows from the agent's id for it, so a result may come before its call. A result that
   * names no call takes its id from `identity`.
   */
  result(callId: string | undefined, data: JsonObject, identity = data): void {
    if (callId === undefined) {
      this.add(eventIdOf("result", identity), "tool.result", data);
      return;
    }
    const key = eventIdOf("call", callId);
    const call = this.#openCalls.get(key);
    this.#openCalls.delete(key);
    if (this.#response) this.#response.answered = true;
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
