import { setImmediate } from "node:timers/promises";
import { isKind, limits, minuteMs } from "@trajectory/core";
import { splitOverflow } from "@trajectory/core/events";
import { createRedactor } from "@trajectory/core/redaction";
import { Corrections, type Damage, type EventItem, type Item } from "@trajectory/importers";
import type { DSHClient } from "@trajectory/sdk";
import type { Placement, Refusal } from "@trajectory/sdk/internal";
import { ApiError } from "@trajectory/sdk/internal";
import pMap from "p-map";
import { lookUp } from "./lookup.ts";

export interface Destination extends Placement {
  client: DSHClient;
}

export interface SessionTotals {
  added: number;
  duplicates: number;
  /** Why the server takes nothing more for this session. */
  error?: ApiError;
}

/** How much text may wait in memory before it is sent. */
const queuedCharsMax = 1_500_000;
/** A request under way makes progress only when the event loop gets a turn, which reading a log seldom gives it. */
const eventsPerTurn = 16;
/** Few enough to leave room for live appends in an account that may run only 10 functions at once. */
const sessionsAtOnce = 3;

const redact = createRedactor();

/** Whether the fault is in the connection, the credential or the server, so that no other file would fare better. */
export const stopsEverything = (error: unknown): boolean =>
  isKind(error, "unavailable", "overloaded", "unauthenticated", "unsupported") &&
  // A plain 500 may concern only this session, so other files are still worth trying.
  !(error instanceof ApiError && error.status === 500);

/** Whether the credential may not write to the session, which only a person can change. */
export const isRefusal = (error: unknown): boolean =>
  error instanceof ApiError && (error.status === 403 || error.code === "session_id_taken");

/** Several files may be recorded into one session, which the first of them began. */
const isOpenedAlready = (eventId: unknown, { code }: ApiError): boolean =>
  eventId === "created" && code === "event_id_conflict";

/** How long a file is left alone after the server has refused its session. */
export const refusedPauseMs = 10 * minuteMs;

/** Sends one file's events in order, a batch at a time. The next batch is gathered while the last is on its way. */
export class Delivery {
  readonly sessions = new Map<string, SessionTotals>();
  /** Sessions that the file forks, in order. The last is the one that was exported. */
  readonly forks: string[] = [];
  readonly #queues = new Map<string, EventItem[]>();
  /** For each session that turned out to hold an earlier import of the file. */
  readonly #corrections = new Map<string, Corrections>();
  #queuedEvents = 0;
  #queuedChars = 0;
  #sending: Promise<void> = Promise.resolve();

  constructor(
    private readonly destination: Destination,
    private readonly onDamage: (damage: Damage) => void,
  ) {}

  async take(item: Item): Promise<void> {
    if (item.kind === "damage") return this.onDamage({ line: item.line, message: item.message });
    if (item.kind === "lookup") return this.#sending.then(() => lookUp(item, this.destination.client));
    if (item.stored) return void this.#totals(item.sessionId).duplicates++;
    if (item.forks && (await this.#fork(item.sessionId, item.forks))) return;
    for (const json of splitOverflow(item.json, redact)) {
      const queue = this.#queues.get(item.sessionId) ?? [];
      this.#queues.set(item.sessionId, queue);
      queue.push({ ...item, json });
      this.#queuedChars += json.length;
      if (++this.#queuedEvents >= limits.requestEventsMax || this.#queuedChars >= queuedCharsMax)
        await this.#startSending();
      else if (this.#queuedEvents % eventsPerTurn === 0) await setImmediate();
    }
  }

  /** Resolves when the server has answered for every event taken so far. */
  async flush(): Promise<void> {
    await this.#startSending();
    await this.#sending;
  }

  /** Waits for the batch before, and throws if that failed, so that no event passes one that was not stored. */
  async #startSending(): Promise<void> {
    await this.#sending;
    this.#sending = this.#sendQueues([...this.#queues]);
    // The next call that waits for this batch reports its failure.
    this.#sending.catch(() => undefined);
    this.#queues.clear();
    this.#queuedEvents = 0;
    this.#queuedChars = 0;
  }

  /** After a fault, the requests under way are still waited for, so that the totals are right. */
  async #sendQueues(queues: [string, EventItem[]][]): Promise<void> {
    const faults: unknown[] = [];
    const send = async ([sessionId, items]: [string, EventItem[]]): Promise<void> => {
      if (faults.length === 0) await this.#send(sessionId, items).catch((fault) => faults.push(fault));
    };
    await pMap(queues, send, { concurrency: sessionsAtOnce });
    if (faults.length > 0) throw faults[0];
  }

  async #send(sessionId: string, items: EventItem[]): Promise<void> {
    const totals = this.#totals(sessionId);
    if (totals.error) return;
    try {
      const unsent = items[0]?.verbatim ? items : await this.#sendUntilRefused(sessionId, items);
      const rest = this.#corrected(sessionId, unsent);
      const onRefused = ({ index, error }: Refusal): void => {
        const { id, line = 0 } = rest[index] ?? {};
        if (isOpenedAlready(id, error)) totals.duplicates++;
        else this.onDamage({ line, message: `was refused: ${error.message}` });
      };
      await this.#append(sessionId, rest, { onRefused });
    } catch (error) {
      if (stopsEverything(error) || !(error instanceof ApiError)) throw error;
      totals.error = error;
    }
  }

  /**
   * Sends events until the server refuses a batch, and returns those that are left. The session is then read
   * once, since an earlier release may have imported these rows, and finding that out by conflicts would take
   * two requests for each event. For a log without times it is read first, to give new events their times.
   */
  async #sendUntilRefused(sessionId: string, items: EventItem[]): Promise<EventItem[]> {
    if (items[0]?.id === "created" && items[0].untimed) await this.#readSession(sessionId);
    if (this.#corrections.has(sessionId)) return items;
    const totals = this.#totals(sessionId);
    const sent = { added: 0, duplicates: 0 };
    try {
      await this.#append(sessionId, items, { sent });
      return [];
    } catch (error) {
      const refused = error instanceof ApiError && isKind(error, "invalid", "conflict", "too_large");
      if (!refused || isRefusal(error)) throw error;
      const unsent = items.slice(sent.added + sent.duplicates);
      if (isOpenedAlready(error.extra.id, error)) {
        totals.duplicates++;
        return this.#sendUntilRefused(
          sessionId,
          unsent.filter(({ id }) => id !== error.extra.id),
        );
      }
      await this.#readSession(sessionId);
      return unsent;
    }
  }

  async #readSession(sessionId: string): Promise<void> {
    const corrections = new Corrections();
    try {
      for await (const event of this.destination.client.session(sessionId).events())
        corrections.remember(event);
    } catch (error) {
      if (!isKind(error, "not_found")) throw error;
    }
    this.#corrections.set(sessionId, corrections);
  }

  /** Replaces each event that the session already holds with what is needed to bring it up to date. */
  #corrected(sessionId: string, items: EventItem[]): EventItem[] {
    const corrections = this.#corrections.get(sessionId);
    if (!corrections) return items;
    return items.flatMap((item) => {
      const events = corrections.for(JSON.parse(item.json));
      if (!events) {
        // The present time would add the wait between the two imports to the session's duration.
        const time = item.untimed && corrections.latestTime;
        return time ? { ...item, json: `{"timestamp":${time},${item.json.slice(1)}` } : item;
      }
      this.#totals(sessionId).duplicates++;
      return events.map((event) => ({ ...item, id: event.id, json: JSON.stringify(event) }));
    });
  }

  /**
   * Counts each batch as it is acknowledged, so that the totals are right even if a later one throws. `sent` counts
   * these items alone, while the session's totals also grow with what is taken meanwhile.
   */
  async #append(
    sessionId: string,
    items: EventItem[],
    {
      onRefused,
      sent = { added: 0, duplicates: 0 },
    }: { onRefused?: (refusal: Refusal) => void; sent?: SessionTotals },
  ): Promise<void> {
    const { client, project, owner } = this.destination;
    const totals = this.#totals(sessionId);
    const onBatch = ({ added, duplicates }: SessionTotals): void => {
      totals.added += added - sent.added;
      totals.duplicates += duplicates - sent.duplicates;
      Object.assign(sent, { added, duplicates });
    };
    const lines = items.map(({ json }) => json);
    await client.session(sessionId).appendLines(lines, { project, owner, onRefused, onBatch });
  }

  /** Makes an exported fork a fork again, so that its parent's work is not counted as its own. */
  async #fork(sessionId: string, parent: { sessionId: string; afterEvent: string }): Promise<boolean> {
    await this.flush();
    this.forks.push(sessionId);
    try {
      await this.destination.client
        .session(parent.sessionId)
        .fork({ afterEvent: parent.afterEvent, id: sessionId });
      this.#totals(sessionId).added++;
      return true;
    } catch (error) {
      if (stopsEverything(error)) throw error;
      if (!isKind(error, "conflict")) return false;
      this.#totals(sessionId).duplicates++;
      return true;
    }
  }

  #totals(sessionId: string): SessionTotals {
    const totals = this.sessions.get(sessionId) ?? { added: 0, duplicates: 0 };
    this.sessions.set(sessionId, totals);
    return totals;
  }
}
