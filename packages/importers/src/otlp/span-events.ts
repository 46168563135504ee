/** Turns the spans of a request into events, once their traces have decided where each belongs. */
import { asObject, type JsonObject } from "@trajectory/core";
import { digest, subagentSessionId } from "../ids.ts";
import type { ImportedEvent, SessionEvent } from "../imported.ts";
import { callEvents } from "./call-events.ts";
import { identityOf, type Mention, textDigest } from "./calls.ts";
import { modelOf, traceSessionId } from "./conventions.ts";
import type { Conversation, Instruction } from "./conversation.ts";
import { distinct, type MappedEvent, resourceEvent } from "./mapped.ts";
import { type Reading, spanRecord } from "./reading.ts";
import type { Span } from "./request.ts";
import type { SpanDecision } from "./span-summary.ts";
import { type CallStep, isSpeech, type Speech, type Step } from "./steps.ts";
import { answerMark, systemMark, type Trace } from "./trace.ts";

/** A span, and what its trace decided about it. */
export interface PlacedSpan extends Reading {
  trace: Trace;
  decision: SpanDecision;
}

/** Groups spans that their traces have admitted by the session of their main agent. */
export function spansBySession(
  traces: Iterable<readonly [Trace, readonly Reading[]]>,
  session?: string,
): Map<string, PlacedSpan[]> {
  const sessions = new Map<string, PlacedSpan[]>();
  for (const [trace, readings] of traces) {
    for (const reading of readings) {
      const decision = trace.decisionOn(reading.span.spanId);
      const sessionId = session ?? trace.sessionOf(decision);
      const spans = sessions.get(sessionId) ?? [];
      sessions.set(sessionId, spans);
      spans.push({ trace, decision, ...reading });
    }
  }
  return sessions;
}

/** The start or the end of a span, with the steps of that moment that no other span records. */
interface Moment {
  placed: PlacedSpan;
  isEnd: boolean;
  time: number | undefined;
  instruction?: Instruction;
  steps: (Speech | [CallStep, Mention])[];
}

const idOf = ({ traceId, spanId }: Span): string => `otlp:${traceId}:${spanId}`;
const endOf = ({ startMs, endMs }: Span): number | undefined => endMs ?? startMs;

/** One request's spans for one session and its subagents. `conversation` must admit `entries` before `events` is called. */
export class SessionSpans {
  readonly #moments: Moment[];
  /** The spans that came before with other content. Both versions are kept, and the first is the one that counts. */
  readonly #revised = new Set<PlacedSpan>();

  constructor(
    private readonly sessionId: string,
    spans: readonly PlacedSpan[],
    private readonly stored: Conversation["stored"],
    /** The session was named outright, so its subagents get no sessions of their own. */
    private readonly isOnlySession = false,
  ) {
    for (const placed of spans) {
      const { span, summary, decision } = placed;
      if (summary.digest !== decision.digest || stored.isRevised(span.traceId, span.spanId, spanRecord(span)))
        this.#revised.add(placed);
    }
    this.#moments = spans
      .toSorted(
        (a, b) =>
          (endOf(a.span) ?? 0) - (endOf(b.span) ?? 0) || (a.span.startMs ?? 0) - (b.span.startMs ?? 0),
      )
      .flatMap((placed) => [this.#momentOf(placed, false), this.#momentOf(placed, true)])
      .sort((a, b) => (a.time ?? 0) - (b.time ?? 0));
  }

  get entries(): (Mention | Instruction)[] {
    return this.#moments.flatMap(({ instruction, steps }) => [
      ...(instruction ? [instruction] : []),
      ...steps.flatMap((step) => (Array.isArray(step) ? [step[1]] : [])),
    ]);
  }

  events(conversation: Conversation): MappedEvent[] {
    const events = this.#moments.flatMap((moment) => {
      const { span, trace, decision } = moment.placed;
      const own = moment.isEnd
        ? this.#endEvents(moment, conversation)
        : this.#startEvents(moment, conversation);
      const sessionId = this.#sessionOf(moment.placed);
      const subagent = sessionId === this.sessionId ? decision.subagent : undefined;
      const opening = moment.isEnd
        ? []
        : [...this.#creation(sessionId, span), resourceEvent(span.resource, span.startMs)];
      const marked = subagent
        ? own.flatMap((event) =>
            event.type === "session.config_changed" ? [] : { ...event, data: { ...event.data, subagent } },
          )
        : own;
      const links =
        moment.isEnd && trace.hasOwnSession && decision.conversation
          ? linkEvents(span, decision.conversation)
          : [];
      return [
        ...[...opening, ...marked].map((event) => ({ sessionId, event })),
        ...links.map((link) => (this.isOnlySession ? { ...link, sessionId } : link)),
      ].map((one) => ({ source: span, ...one }));
    });
    return distinct(
      events.sort((a, b) => Number(a.event.timestamp ?? 0) - Number(b.event.timestamp ?? 0)),
    ).flatMap((mapped) => (mapped.sessionId === this.sessionId ? this.stored.reconcile(mapped) : mapped));
  }

  /** A subagent has a session of its own, unless its span is already stored in that of the main agent. */
  #sessionOf({ span, decision }: PlacedSpan): string {
    const staysInside = this.isOnlySession || this.stored.hasSpan(span.traceId, span.spanId);
    return decision.subagent && !staysInside
      ? subagentSessionId(this.sessionId, decision.subagent)
      : this.sessionId;
  }

  #creation(sessionId: string, { startMs: timestamp }: Span): ImportedEvent[] {
    const data = { title: `Subagent of ${this.sessionId}`, parentSessionId: this.sessionId };
    return sessionId === this.sessionId ? [] : [{ id: "created", type: "session.created", timestamp, data }];
  }

  #momentOf(placed: PlacedSpan, isEnd: boolean): Moment {
    const { span, decision, digests, system } = placed;
    const time = isEnd ? endOf(span) : span.startMs;
    if (this.#revised.has(placed)) return { placed, isEnd, time, steps: [] };
    const repeats = new Set(decision.repeats);
    const isRepeat = (step: Step): boolean =>
      repeats.has(digests.get(step) ?? "") ||
      (isEnd && repeats.has(answerMark) && step.kind !== "held" && step.kind !== "decided");
    const subagent = this.#sessionOf(placed) === this.sessionId ? undefined : decision.subagent;
    const firstIndex = isEnd ? placed.input.length : 0;
    const steps = (isEnd ? placed.output : placed.input).flatMap((step, index): Moment["steps"] => {
      if (isRepeat(step)) return [];
      return [isSpeech(step) ? step : [step, mentionOf(step, firstIndex + index, span, time, subagent)]];
    });
    const instruction: Instruction | undefined =
      !isEnd && system && !repeats.has(systemMark)
        ? {
            kind: "instructed",
            id: `${idOf(span)}:system`,
            subagent: decision.subagent,
            digest: digest(system),
          }
        : undefined;
    return { placed, isEnd, time, instruction, steps };
  }

  #startEvents(moment: Moment, conversation: Conversation): ImportedEvent[] {
    const { placed, instruction, time: timestamp } = moment;
    const events: ImportedEvent[] = [];
    const model = modelOf(placed.span);
    if (model && placed.decision.counts && !placed.run && !this.#revised.has(placed))
      events.push({
        id: `otlp:config:${digest(model)}`,
        type: "session.config_changed",
        timestamp,
        data: { config: { model } },
      });
    if (instruction && conversation.changesPrompt(instruction.id))
      events.push({
        id: instruction.id,
        type: "session.config_changed",
        timestamp,
        data: { config: { system: placed.system } },
      });
    // Calls that only this input shows were made together, before any of their results.
    const own = stepEvents(moment, conversation);
    const isCall = ({ type }: ImportedEvent): boolean => type === "tool.call";
    return events.concat(
      own.filter(isCall),
      own.filter((event) => !isCall(event)),
    );
  }

  #endEvents(moment: Moment, conversation: Conversation): ImportedEvent[] {
    const { placed, time: timestamp } = moment;
    const { span, decision, summary, run, failure, digests } = placed;
    const id = idOf(span);
    if (this.#revised.has(placed))
      return [
        {
          id: `${id}:${summary.digest}`,
          type: "custom",
          timestamp,
          data: { name: "span_revised", span: spanRecord(span) },
        },
      ];
    const fields = {
      model: modelOf(span),
      usage: decision.counts ?? undefined,
      duration_ms: span.durationMs,
    };
    const runFields = run && {
      ...fields,
      error: failure?.message,
      duration_ms: span.durationMs ?? null,
      withheld: (run.params === undefined && run.result === undefined) || undefined,
      subagentSessionId:
        decision.started && !this.isOnlySession
          ? subagentSessionId(this.sessionId, decision.started)
          : undefined,
      span: spanRecord(span, run.rest),
    };
    const events = [...stepEvents(moment, conversation, runFields), ...this.#retractions(moment)];
    if (events.some(({ data }) => asObject(data).span)) return events;
    if (failure && !run && !decision.repeats?.includes(digests.get(failure) ?? "")) {
      const { message, code } = failure;
      events.push({ id: `${id}:error`, type: "error.occurred", timestamp, data: { message, code } });
    }
    return [
      ...events,
      { id, type: "custom", timestamp, data: { name: "span", ...fields, span: spanRecord(span) } },
    ];
  }

  /** Release 0.1.0 took bookkeeping for a call, a pause or a tool's failure for an error, and a wrapper's output for a message. */
  #retractions({ placed: { span, decision, run, failure }, time }: Moment): ImportedEvent[] {
    const wrong = [
      ...(decision.kind === "tool" ? [] : ["call", "result"]),
      ...(failure && !run ? [] : ["error"]),
      ...(decision.repeats?.includes(answerMark) ? ["agent.message:0", "agent.thinking:0"] : []),
    ];
    return wrong.flatMap((suffix) => this.stored.retract(`${idOf(span)}:${suffix}`, time));
  }
}

function mentionOf(
  step: CallStep,
  index: number,
  span: Span,
  time: number | undefined,
  subagent: string | undefined,
): Mention {
  const { kind, status, resultIndex, requestIndex } = step;
  return {
    kind,
    id: `${idOf(span)}:${kind === "ran" ? "call" : `${kind}:${index}`}`,
    trace: span.traceId,
    span: span.spanId,
    parent: kind === "ran" ? span.parentSpanId : undefined,
    subagent,
    start: span.startMs ?? 0,
    at: time ?? 0,
    status,
    resultIndex,
    requestIndex,
    text: textDigest(step.result),
    denied: step.denied || undefined,
    ...identityOf(step),
  };
}

function stepEvents(
  { placed, steps, time }: Moment,
  { calls }: Conversation,
  runFields?: JsonObject,
): ImportedEvent[] {
  // Google ADK ends a model's span only after the tools that it asked for have run. The model spoke before they did.
  const spokenAt = steps.reduce((earliest, step) => {
    const ranAt = Array.isArray(step) && step[0].kind === "asked" && calls.verdictOn(step[1].id)?.ranAt;
    return ranAt && earliest && ranAt < earliest ? Math.max(ranAt - 1, placed.span.startMs ?? 0) : earliest;
  }, time);
  return steps.flatMap((step) => {
    if (!Array.isArray(step)) return speechEvent(step, placed, spokenAt);
    const verdict = calls.verdictOn(step[1].id);
    if (!verdict) throw new Error(`The step ${step[1].id} was not admitted to its conversation.`);
    return callEvents(...step, verdict, runFields);
  });
}

function speechEvent(
  { kind, data, position, segment }: Speech,
  { span, decision }: PlacedSpan,
  timestamp: number | undefined,
): ImportedEvent {
  if (kind === "agent.message" || kind === "agent.thinking")
    return {
      id: `${idOf(span)}:${kind}:${position}${segment ? `.${segment}` : ""}`,
      type: kind,
      timestamp,
      data,
    };
  // The id does not name the span, because a second attempt at a model call carries the same input.
  const id = `otlp:input:${digest([span.traceId, position, data])}`;
  if (kind === "user.message" && !decision.subagent) return { id, type: kind, timestamp, data };
  // A subagent's prompt was written by its parent, and not by a person.
  return {
    id,
    type: "custom",
    timestamp,
    data: { name: "context", role: kind === "system" ? kind : "user", ...data },
  };
}

/** Points a conversation, and a trace that was stored before the conversation's id arrived, at each other. */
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
