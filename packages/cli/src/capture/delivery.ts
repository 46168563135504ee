import { isKind, limits, minuteMs } from "@trajectory/core";
import { splitOverflow } from "@trajectory/core/events";
import { createRedactor } from "@trajectory/core/redaction";
import type { Damage, EventItem, Item } from "@trajectory/importers";
import type { DSHClient } from "@trajectory/sdk";
import type { Placement, Refusal } from "@trajectory/sdk/internal";
import { ApiError } from "@trajectory/sdk/internal";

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

const redact = createRedactor();

/** Whether the fault is in the connection, the credential or the server, so that no other file would fare better. */
export const stopsEverything = (error: unknown): boolean =>
  isKind(error, "unavailable", "overloaded", "unauthenticated", "unsupported") &&
  // A plain 500 may concern only this session, so other files are still worth trying.
  !(error instanceof ApiError && error.status === 500);

/** Whether the credential may not write to the session, which only a person can change. */
export const isRefusal = (error: unknown): boolean =>
  error instanceof ApiError && (error.status === 403 || error.code === "session_id_taken");

/** How long a file is left alone after the server has refused its session. */
export const refusedPauseMs = 10 * minuteMs;

/** Sends one file's events in order, a batch at a time. */
export class Delivery {
  readonly sessions = new Map<string, SessionTotals>();
  /** Sessions that the file forks, in order. The last is the one that was exported. */
  readonly forks: string[] = [];
  readonly #queues = new Map<string, EventItem[]>();
  #queuedEvents = 0;
  #queuedChars = 0;

  constructor(
    private readonly destination: Destination,
    private readonly onDamage: (damage: Damage) => void,
  ) {}

  async take(item: Item): Promise<void> {
    if (item.kind === "damage") return this.onDamage({ line: item.line, message: item.message });
    if (item.forks && (await this.#fork(item.sessionId, item.forks))) return;
    for (const json of splitOverflow(item.json, redact)) {
      const queue = this.#queues.get(item.sessionId) ?? [];
      this.#queues.set(item.sessionId, queue);
      queue.push({ ...item, json });
      this.#queuedChars += json.length;
      if (++this.#queuedEvents >= limits.requestEventsMax || this.#queuedChars >= queuedCharsMax)
        await this.flush();
    }
  }

  async flush(): Promise<void> {
    const queues = [...this.#queues];
    this.#queues.clear();
    this.#queuedEvents = 0;
    this.#queuedChars = 0;
    for (const [sessionId, items] of queues) await this.#send(sessionId, items);
  }

  async #send(sessionId: string, items: EventItem[]): Promise<void> {
    const totals = this.#totals(sessionId);
    if (totals.error) return;
    const onRefused = ({ index, error }: Refusal): void => {
      const { id, line = 0 } = items[index] ?? {};
      // Several files may be recorded into one session, which the first of them began.
      if (id === "created" && error.code === "event_id_conflict") totals.duplicates++;
      else this.onDamage({ line, message: `was refused: ${error.message}` });
    };
    const { client, project, owner } = this.destination;
    try {
      const lines = items.map(({ json }) => json);
      const { added, duplicates } = await client
        .session(sessionId)
        .appendLines(lines, { project, owner, onRefused });
      totals.added += added;
      totals.duplicates += duplicates;
    } catch (error) {
      if (stopsEverything(error) || !(error instanceof ApiError)) throw error;
      totals.error = error;
    }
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
