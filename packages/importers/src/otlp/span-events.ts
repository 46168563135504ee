import type { JsonObject } from "@trajectory/core";
import { digest } from "../ids.ts";
import type { ImportedEvent, SessionEvent } from "../imported.ts";
import {
  conversationOf,
  type Failure,
  failureOf,
  isToolSpan,
  modelOf,
  toolUseOf,
  traceSessionId,
  usageOf,
} from "./conventions.ts";
import { otlpLimits } from "./limits.ts";
import { distinct, type MappedEvent, resourceEvent } from "./mapped.ts";
import { type Utterance, utterancesOf } from "./messages.ts";
import type { Span } from "./request.ts";
import type { Note, Outline, Trace } from "./trace.ts";

/** A span with what was read from it. */
export interface Reading {
  span: Span;
  outline: Outline;
  utterances: (Utterance & { told: string })[];
  failure?: Failure & { told: string };
}

/** Groups spans by their trace. */
export function readTraces(spans: readonly Span[]): Map<string, Reading[]> {
  const traces = new Map<string, Reading[]>();
  for (const span of spans) {
    const readings = traces.get(span.traceId) ?? [];
    traces.set(span.traceId, readings);
    readings.push(readingOf(span));
  }
  return traces;
}

function readingOf(span: Span): Reading {
  const isTool = isToolSpan(span);
  const utterances = (isTool ? [] : utterancesOf(span)).map((said) => ({
    ...said,
    told: digest([said.type, said.data.content.trim()]),
  }));
  const failed = failureOf(span);
  const failure = failed && { ...failed, told: digest(["error", failed.message]) };
  const tells = [...new Set([...utterances, ...(failure ? [failure] : [])].map(({ told }) => told))];
  const usage = usageOf(span);
  const outline: Outline = {
    id: span.spanId,
    parent: span.parentSpanId,
    digest: digest(spanRecord(span)),
    conversation: conversationOf(span),
    acts: isTool || usage || utterances.length > 0 || modelOf(span) ? true : undefined,
    tells: tells.length > 0 ? tells.slice(-otlpLimits.spanTellsMax) : undefined,
    usage,
  };
  return { span, outline, utterances, failure };
}

/** The events of spans that their traces have admitted, in the order of their times. */
export function spanEvents(traces: Iterable<readonly [Trace, readonly Reading[]]>): MappedEvent[] {
  const events = [...traces].flatMap(([trace, readings]) =>
    readings.flatMap((reading) => {
      const { span } = reading;
      const note = trace.noteOf(span.spanId);
      if (!note) throw new Error(`The span ${span.spanId} was not admitted to its trace.`);
      const sessionId = trace.sessionOf(note);
      const own = [resourceEvent(span.resource, span.startMs), ...eventsOf(reading, note)];
      const links = trace.standsApart && note.conversation ? linkEvents(span, note.conversation) : [];
      return [...own.map((event) => ({ sessionId, event })), ...links].map((one) => ({
        ...one,
        source: span,
      }));
    }),
  );
  return distinct(events.sort((a, b) => Number(a.event.timestamp ?? 0) - Number(b.event.timestamp ?? 0)));
}

/** Points a conversation and a trace that could not wait for its id at each other. */
function linkEvents({ traceId, startMs: timestamp }: Span, conversation: string): SessionEvent[] {
  const apart = traceSessionId(traceId);
  const config = { conversationId: conversation, title: `Trace of ${conversation}` };
  return [
    {
      sessionId: conversation,
      event: {
        id: `otlp:link:${traceId}`,
        type: "custom",
        timestamp,
        data: { name: "trace", sessionId: apart },
      },
    },
    {
      sessionId: apart,
      event: {
        id: `otlp:conversation:${digest(conversation)}`,
        type: "session.config_changed",
        timestamp,
        data: { config },
      },
    },
  ];
}

function spanRecord(span: Span, attributes = span.attributes): JsonObject {
  const { traceId, spanId, parentSpanId, name, scope, startMs, endMs, statusMessage, events, links } = span;
  return {
    name,
    traceId,
    spanId,
    parentSpanId,
    scope,
    start: startMs,
    end: endMs,
    status: span.failed ? "error" : undefined,
    statusMessage,
    attributes,
    events: events.length > 0 ? events : undefined,
    links: links.length > 0 ? links : undefined,
  };
}

function eventsOf({ span, outline, utterances, failure }: Reading, note: Note): ImportedEvent[] {
  const { traceId, startMs, endMs = startMs } = span;
  const id = `otlp:${traceId}:${span.spanId}`;
  if (outline.digest !== note.digest) {
    // Sent again with other content. Both versions are kept, and the first is the one that counts.
    const data = { name: "span_revised", span: spanRecord(span) };
    return [{ id: `${id}:${outline.digest}`, type: "custom", timestamp: endMs, data }];
  }
  const model = modelOf(span);
  const usage =
    note.counts && note.counts.input_tokens + note.counts.output_tokens > 0 ? note.counts : undefined;
  const duration_ms = startMs && endMs && Math.max(0, endMs - startMs);
  if (isToolSpan(span)) {
    const { tool, callId, params, result, rest } = toolUseOf(span);
    const outcome = { status: failure ? "error" : "success", result, error: failure?.message, duration_ms };
    const data = { toolCallId: `${id}:call`, ...outcome, model, usage, span: spanRecord(span, rest) };
    return [
      { id: `${id}:call`, type: "tool.call", timestamp: startMs, data: { tool, params, callId } },
      { id: `${id}:result`, type: "tool.result", timestamp: endMs, data },
    ];
  }

  const isOwn = ({ told }: { told: string }): boolean => !note.repeats?.includes(told);
  const events = utterances.filter(isOwn).map(
    ({ type, data, position }): ImportedEvent =>
      type === "user.message"
        ? // Not named for the span: a second attempt at a model call carries the same input.
          { id: `otlp:input:${digest([traceId, position, data])}`, type, timestamp: startMs, data }
        : { id: `${id}:${type}:${position}`, type, timestamp: endMs, data },
  );
  if (model && usage) {
    const data = { config: { model } };
    events.unshift({
      id: `otlp:config:${digest(model)}`,
      type: "session.config_changed",
      timestamp: startMs,
      data,
    });
  }
  if (failure && isOwn(failure)) {
    const { message, code } = failure;
    events.push({ id: `${id}:error`, type: "error.occurred", timestamp: endMs, data: { message, code } });
  }
  const data = { name: "span", model, usage, duration_ms, span: spanRecord(span) };
  return [...events, { id, type: "custom", timestamp: endMs, data }];
}
