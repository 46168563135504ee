/**
 * What a session already holds when its spans are first read here: the events of an earlier release, or of another
 * file. Stored events cannot change, so reading the same spans again adds only what those events lack.
 */
import { asObject, asString, type JsonObject } from "@trajectory/core";
import type { RecordedEvent } from "@trajectory/core/events";
import { statusOf, usageOf } from "@trajectory/core/session";
import { digest } from "../ids.ts";
import type { ImportedEvent } from "../imported.ts";
import type { Usage } from "../usage.ts";
import { type CallIdentity, identityOf, type StoredCall, textDigest } from "./calls.ts";
import type { MappedEvent } from "./mapped.ts";
import { speechDigest } from "./reading.ts";
import type { SpanDecision } from "./span-summary.ts";
import { ancestorHopsMax } from "./span-tree.ts";
import { usageBeyond } from "./span-usage.ts";
import { refusedCallId } from "./tool-span.ts";
import { answerMark } from "./trace.ts";

/** A stored event without its content. */
export interface StoredEvent {
  kind: "stored";
  id: string;
  type: string;
  timestamp: number;
  masked?: true;
  erased?: true;
  span?: { parent?: string; outline: string };
  usage?: Usage;
  /** A digest of a message. */
  speech?: string;
  call?: CallIdentity;
  result?: { toolCallId: string; status: string; text?: string; callId?: string };
}

/** Returns undefined for an event that has no bearing on spans or log records. */
export function storedEventOf(sessionId: string, event: RecordedEvent): StoredEvent | undefined {
  const { id, type, timestamp, data } = event;
  if (!/^(otlp|log):/.test(id) && type !== "tool.call" && type !== "tool.result") return undefined;
  const stored: StoredEvent = { kind: "stored", id, type, timestamp };
  const span = asObject(data.span);
  if (event.redacted || data.overflow || event.erased) stored.masked = true;
  if (event.erased) stored.erased = true;
  if (data.span && data.name !== "span_revised")
    stored.span = { parent: asString(span.parentSpanId), outline: outlineOf(span) };
  if (data.usage) stored.usage = usageOf(data.usage);
  if (type.startsWith("agent.") || type === "user.message")
    stored.speech = speechDigest(type, asString(data.content) ?? "");
  // The logs' account of a call stands beside that of the spans, and the report joins the two.
  if (type === "tool.call" && data.channel !== "logs") {
    // An agent that continues a fork knows an inherited call by the id that `context` gave it.
    const callId = event.sessionId === sessionId ? asString(data.callId) : undefined;
    stored.call = identityOf({ tool: asString(data.tool), callId, params: data.params });
  }
  if (
    typeof data.toolCallId === "string" &&
    (type === "tool.result" || (data.name === "outcome" && data.span))
  )
    stored.result = {
      toolCallId: data.toolCallId,
      status: statusOf(data),
      text: textDigest(data.result),
      callId: identityOf({ callId: refusedCallId(asString(data.error)) }).callId,
    };
  return stored;
}

/** A digest of the fields of a span's record that no redaction changes. */
const outlineOf = ({ start, end, parentSpanId }: JsonObject): string =>
  digest([start ?? null, end ?? null, parentSpanId ?? null]);

/** The part of an event's id that names its span. */
const spanOf = (eventId: string): string | undefined => /^otlp:\w{32}:\w{16}/.exec(eventId)?.[0];
const idsOf = (spanPrefix: string | undefined): (string | undefined)[] =>
  spanPrefix?.split(":").slice(1) ?? [];

interface StoredSpan extends Pick<SpanDecision, "parent" | "usage" | "answers"> {
  outline?: string;
  acts?: true;
}

export class StoredEvents {
  readonly #events = new Map<string, StoredEvent>();
  /** By trace id, and then by span id. */
  readonly #traces = new Map<string, Map<string, StoredSpan>>();

  add(event: StoredEvent): void {
    this.#events.set(event.id, event);
    this.#addToSpan(event);
  }

  calls(): StoredCall[] {
    const events = [...this.#events.values()];
    const calls = new Map<string, StoredCall>();
    for (const { id, call, masked, timestamp } of events) {
      const [trace] = idsOf(spanOf(id));
      if (call)
        calls.set(id, {
          ...call,
          id,
          trace,
          masked,
          start: timestamp,
          asked: !trace || id.includes(":asked:"),
        });
    }
    for (const { id, type, result, span, masked, timestamp } of events) {
      const call = calls.get(result?.toolCallId ?? "");
      if (!call || !result) continue;
      call.masked ||= masked;
      call.callId ??= result.callId;
      if (type === "tool.result") call.result = { id, status: result.status, text: result.text };
      if (span)
        call.ran = {
          span: idsOf(spanOf(id))[1] ?? "",
          parent: span.parent,
          start: Math.min(call.start, timestamp),
          mention: `${spanOf(id)}:call`,
        };
    }
    return [...calls.values()];
  }

  #addToSpan({ id, type, span, usage, speech, call }: StoredEvent): void {
    const [traceId, spanId] = idsOf(spanOf(id));
    if (!traceId || !spanId) return;
    const spans = this.#traces.get(traceId) ?? new Map<string, StoredSpan>();
    const stored = spans.get(spanId) ?? {};
    this.#traces.set(traceId, spans.set(spanId, stored));
    if (span && !stored.outline) Object.assign(stored, span, { usage });
    if (usage || speech || type.startsWith("tool.")) stored.acts = true;
    if (speech || (call && id.includes(":asked:")))
      stored.answers = [...(stored.answers ?? []), speech ?? answerMark];
  }

  /** The stored spans of a trace, as far as the other spans of that trace need to know them. */
  decisionsOf(traceId: string, place: Pick<SpanDecision, "apart" | "conversation">): SpanDecision[] {
    return [...(this.#traces.get(traceId) ?? [])].map(([id, { outline: _, ...span }]) => ({
      ...span,
      ...place,
      id,
      digest: "",
      counts: span.usage,
    }));
  }

  hasSpan(traceId: string, spanId: string): boolean {
    return this.#traces.get(traceId)?.get(spanId)?.outline !== undefined;
  }

  /** Whether the span is stored with other times or another parent. */
  isRevised(traceId: string, spanId: string, record: JsonObject): boolean {
    const stored = this.#traces.get(traceId)?.get(spanId)?.outline;
    return stored !== undefined && stored !== outlineOf(record);
  }

  /** The event, marked if the session holds it, and then the events that add what the stored one lacks. */
  reconcile(mapped: MappedEvent): MappedEvent[] {
    if (this.#events.size === 0) return [mapped];
    let { event } = mapped;
    const { id, timestamp, type } = event;
    const data = asObject(event.data);
    const prefix = spanOf(id);
    const [traceId = "", spanId = ""] = idsOf(prefix);
    const spans = this.#traces.get(traceId);
    const span = spans?.get(spanId);
    const same = this.#events.get(id);
    // What an erased event lacks must not be added back.
    if (same?.erased) return [{ ...mapped, stored: true }];
    // An earlier release joined the segments of a message, and took a bookkeeping span for a tool's.
    const stored =
      !!same ||
      this.#events.has(id.replace(/(:agent\.\w+:\d+)\.\d+$/, "$1")) ||
      (id === prefix && !!span?.outline);
    const additions: ImportedEvent[] = [];
    const add = (suffix: string, fields: JsonObject): void => {
      additions.push({
        id: `${prefix ?? id}:${suffix}`,
        type: "custom",
        timestamp,
        data: { ...fields, channel: data.channel, subagent: data.subagent },
      });
    };
    if (same?.result && type === "tool.result" && same.result.status !== statusOf(data))
      add("outcome", {
        name: "outcome",
        toolCallId: same.result.toolCallId,
        status: statusOf(data),
        was: same.result.status,
      });
    const reported = usageOf(data.usage);
    if (reported && (same || span?.outline)) {
      const counted = (span ?? same)?.usage;
      const usage = counted || !this.#countedAbove(spans, span) ? usageBeyond(reported, counted) : undefined;
      if (usage) add("usage", { name: "usage", model: data.model, usage });
      event = { ...event, data: { ...data, usage: undefined } };
    }
    const missed = additions.filter((addition) => !this.#events.has(addition.id));
    return [{ ...mapped, event, stored }, ...missed.map((addition) => ({ ...mapped, event: addition }))];
  }

  /** A `retraction` of a stored event that should not have been written, if the session holds that event. */
  retract(eventId: string, timestamp: number | undefined): ImportedEvent[] {
    const stored = this.#events.get(eventId);
    if (!stored) return [];
    const data = { name: "retraction", eventId, was: { type: stored.type, status: stored.result?.status } };
    return [{ id: `${eventId}:retracted`, type: "custom", timestamp, data }];
  }

  #countedAbove(spans: Map<string, StoredSpan> | undefined, span: StoredSpan | undefined): boolean {
    let above = span;
    for (let hops = 0; above && hops < ancestorHopsMax; hops++) {
      if (above.usage) return true;
      above = spans?.get(above.parent ?? "");
    }
    return false;
  }
}
