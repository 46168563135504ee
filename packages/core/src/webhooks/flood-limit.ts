import { limits } from "../base/limits.ts";
import type { WebhookTopic } from "../config/webhooks.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents, versioned } from "../ports/documents.ts";
import { rowLifeMs } from "./outbox.ts";

/** The messages that a window has let through, as their seqs by session. */
interface Window {
  passed: [sessionId: string, seq: number][];
}

/**
 * Bounds what a webhook gets in each window of time. Each topic is counted alone, so that a storm of errors hides no
 * request for approval, and one session may use only a part of a topic's share.
 */
export class FloodLimit {
  readonly #windows: Documents<Window>;

  constructor(private readonly backends: Pick<Backends, "control" | "clock" | "random">) {
    this.#windows = new Documents({
      ...backends,
      store: backends.control,
      format: versioned("A webhook's window", 1),
      place: () => ({ expiresAt: backends.clock.now() + rowLifeMs }),
    });
  }

  /** Which of a session's events may be announced, and when the window ends. Asking again counts nothing twice. */
  async admit(
    endpointId: string,
    topic: WebhookTopic,
    sessionId: string,
    seqs: number[],
  ): Promise<{ admitted: number[]; until: number }> {
    const until =
      (Math.floor(this.backends.clock.now() / limits.webhookWindowMs) + 1) * limits.webhookWindowMs;
    const key = { partition: `webhook/${endpointId}`, sort: `${topic}/${until}` };
    const ownIn = ({ passed }: Window = { passed: [] }): number[] =>
      passed.flatMap(([id, seq]) => (id === sessionId ? [seq] : []));
    const window = await this.#windows.update(key, (current = { passed: [] }) => {
      const own = ownIn(current);
      const room = Math.min(
        limits.webhookMessagesMax - current.passed.length,
        limits.webhookSessionMessagesMax - own.length,
      );
      const added = seqs.filter((seq) => !own.includes(seq)).slice(0, Math.max(room, 0));
      return { passed: [...current.passed, ...added.map((seq): [string, number] => [sessionId, seq])] };
    });
    const passed = ownIn(window);
    return { admitted: seqs.filter((seq) => passed.includes(seq)), until };
  }
}
