import { limits } from "../base/limits.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents, versioned } from "../ports/documents.ts";
import type { RowKey } from "../ports/rows.ts";

/** A row must outlive the time in which its event can still be announced. */
export const rowLifeMs = 2 * limits.webhookLagMsMax;

interface Entry {
  /** Of the task that claimed the message. */
  token?: string;
  sent?: true;
}

const keyOf = (endpointId: string, messageId: string): RowKey => ({
  partition: `webhook/${endpointId}/${messageId}`,
  sort: "message",
});

/**
 * Keeps a message from being sent twice, although both the append and the projection announce it. A claim needs no
 * lease: the queue delivers the claiming task until it succeeds, or raises the alarm.
 */
export class Outbox {
  readonly #entries: Documents<Entry>;

  constructor(backends: Pick<Backends, "control" | "clock" | "random">) {
    this.#entries = new Documents({
      ...backends,
      store: backends.control,
      format: versioned("A webhook's message", 1),
      place: () => ({ expiresAt: backends.clock.now() + rowLifeMs }),
    });
  }

  /** Whether the task with this token is the one to deliver the message. */
  async claim(endpointId: string, messageId: string, token: string): Promise<boolean> {
    const entry = await this.#entries.update(keyOf(endpointId, messageId), (current) => current ?? { token });
    return entry?.token === token;
  }

  async isSent(endpointId: string, messageId: string): Promise<boolean> {
    return (await this.#entries.get(keyOf(endpointId, messageId)))?.sent === true;
  }

  async markSent(endpointId: string, messageId: string): Promise<void> {
    await this.#entries.update(keyOf(endpointId, messageId), () => ({ sent: true }));
  }
}
