import type { JsonObject } from "@trajectory/core";
import type { Lookup } from "../format.ts";
import { conversationOf, hasMainConversationKey, traceSessionId } from "./conventions.ts";
import { Conversation, storedEnd } from "./conversation.ts";
import { logEvents } from "./log-events.ts";
import type { MappedEvent } from "./mapped.ts";
import { readTraces } from "./reading.ts";
import { type Read, readLogs, readSpans, type Span } from "./request.ts";
import { SessionSpans, spansBySession } from "./span-events.ts";
import { storedEventOf } from "./stored-events.ts";
import { Trace } from "./trace.ts";

export function isSavedOtlp(value: JsonObject): boolean {
  return Array.isArray(value.resourceSpans ?? value.resourceLogs ?? value.batches);
}

/** A request of a file, which is read in two steps so that the stored events of its sessions can be fetched between. */
export interface SavedRequest extends Lookup {
  events(): Read<MappedEvent>;
}

/**
 * Maps a file's requests one at a time, just as the server would if they were sent to it. No event depends on a
 * later request, so importing the file again after it grew adds only what is new.
 */
export class SavedOtlp {
  readonly #traces = new Map<string, Trace>();
  readonly #conversations = new Map<string, Conversation>();

  /** `session` takes every event, whichever session the file names. */
  constructor(private readonly session?: string) {}

  /** Throws an `invalid` error if the request as a whole is malformed. */
  open(request: JsonObject): SavedRequest {
    const spans = readSpans(request);
    const logs = readLogs(request);
    const logged = logEvents(logs.items, this.session);
    const reached = new Set([
      ...spans.items.flatMap((span) => this.#sessionsOf(span)),
      ...logged.items.map(({ sessionId }) => sessionId),
    ]);
    const sessionIds = [...reached].filter((id) => !this.#conversations.has(id));
    for (const id of sessionIds) this.#conversation(id);
    return {
      sessionIds,
      takeStored: async (sessionId, events) => {
        const conversation = this.#conversation(sessionId);
        for await (const event of events) {
          const stored = storedEventOf(sessionId, event);
          if (stored) conversation.restore([stored]);
        }
        conversation.restore([storedEnd]);
      },
      events: () => ({
        items: [
          ...this.#spanEvents(spans.items),
          ...logged.items.flatMap((mapped) => this.#conversation(mapped.sessionId).stored.reconcile(mapped)),
        ],
        rejections: [...spans.rejections, ...logs.rejections, ...logged.rejections],
      }),
    };
  }

  /** The sessions in which a span may be stored already. */
  #sessionsOf(span: Span): string[] {
    if (this.session) return [this.session];
    return [
      conversationOf(span),
      hasMainConversationKey(span) ? undefined : traceSessionId(span.traceId),
    ].filter((id) => id !== undefined);
  }

  #conversation(sessionId: string): Conversation {
    const conversation = this.#conversations.get(sessionId) ?? new Conversation();
    this.#conversations.set(sessionId, conversation);
    return conversation;
  }

  #spanEvents(spans: Span[]): MappedEvent[] {
    const traces = [...readTraces(spans)].map(([id, readings]) => {
      const trace =
        this.#traces.get(id) ??
        this.#openTrace(
          id,
          readings.map(({ span }) => span),
        );
      trace.admit(readings.map(({ summary }) => summary));
      return [trace, readings] as const;
    });
    return [...spansBySession(traces, this.session)].flatMap(([sessionId, placed]) => {
      const conversation = this.#conversation(sessionId);
      const own = new SessionSpans(sessionId, placed, conversation.stored, this.session !== undefined);
      conversation.admit(own.entries);
      return own.events(conversation);
    });
  }

  #openTrace(id: string, spans: Span[]): Trace {
    const trace = new Trace(id);
    for (const sessionId of new Set(spans.flatMap((span) => this.#sessionsOf(span)))) {
      const place = this.session
        ? {}
        : sessionId === traceSessionId(id)
          ? { apart: true as const }
          : { conversation: sessionId };
      trace.restore(this.#conversation(sessionId).stored.decisionsOf(id, place));
    }
    this.#traces.set(id, trace);
    return trace;
  }
}
