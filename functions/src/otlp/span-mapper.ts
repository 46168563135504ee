import { secondMs } from "@trajectory/core";
import { mayRead } from "@trajectory/core/auth";
import type { Backends } from "@trajectory/core/ports";
import { digest } from "@trajectory/importers";
import {
  Conversation,
  type ConversationEntry,
  type MappedEvent,
  readTraces,
  SessionSpans,
  type Span,
  type SpanDecision,
  spansBySession,
  storedEnd,
  storedEventOf,
  Trace,
} from "@trajectory/importers/otlp";
import pMap from "p-map";
import { concurrency, type Delivery } from "./deliver.ts";
import { Journals } from "./journals.ts";

/** How much of an existing session is compared with arriving spans. An exporter only sends recent batches again. */
const comparedEventsMax = 2500;
const comparedMsMax = 8 * secondMs;

/** Turns spans into events, by decisions that every process shares. One actor's spans never affect another's. */
export class SpanMapper {
  readonly #traces: Journals<SpanDecision, Trace>;
  readonly #conversations: Journals<ConversationEntry, Conversation>;

  constructor(private readonly backends: Pick<Backends, "catalog" | "clock" | "random">) {
    this.#traces = new Journals(backends);
    this.#conversations = new Journals(backends);
  }

  async map(spans: readonly Span[], delivery: Delivery): Promise<MappedEvent[]> {
    const actor = digest(delivery.caller.actor);
    const traces = await pMap(
      readTraces(spans),
      async ([id, readings]) => {
        delivery.checkTime();
        const summaries = readings.map(({ summary }) => summary);
        const trace = await this.#traces.update(
          `trace#${actor}#${id}`,
          () => new Trace(id),
          (state) => state.admit(summaries),
        );
        return [trace, readings] as const;
      },
      { concurrency },
    );
    const sessions = await pMap(
      spansBySession(traces),
      async ([sessionId, placed]) => {
        delivery.checkTime();
        let events: MappedEvent[] = [];
        await this.#conversations.update(
          `spans#${actor}#${sessionId}`,
          () => new Conversation(),
          async (conversation) => {
            const stored = conversation.knowsStored
              ? []
              : [...(await this.#storedEvents(sessionId, delivery)), storedEnd];
            conversation.restore(stored);
            const own = new SessionSpans(sessionId, placed, conversation.stored);
            const entries = [...stored, ...conversation.admit(own.entries)];
            events = own.events(conversation);
            // Most traces of plumbing say nothing that is worth a row.
            return entries.length === 1 && entries[0] === storedEnd ? [] : entries;
          },
        );
        return events.filter(({ stored }) => !stored);
      },
      { concurrency },
    );
    return sessions.flat();
  }

  async #storedEvents(sessionId: string, { log, caller }: Delivery): Promise<ConversationEntry[]> {
    const head = await log.head(sessionId);
    // The append that follows refuses a purged session or someone else's, and says why.
    if (!head || head.body.kind === "tombstone" || !mayRead(caller, head)) return [];
    const { clock } = this.backends;
    const deadline = clock.now() + comparedMsMax;
    const entries: ConversationEntry[] = [];
    for await (const records of log.records(head, {
      first: Math.max(1, head.last - comparedEventsMax + 1),
      last: head.last,
    })) {
      entries.push(...records.flatMap(({ event }) => storedEventOf(sessionId, event) ?? []));
      if (clock.now() > deadline) break;
    }
    return entries;
  }
}
