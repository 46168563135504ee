import { asObject } from "@trajectory/core";

const sessionsMax = 10_000;

/**
 * The newest `seq` that this client has seen of each session. An append passes it on, so that a server instance
 * whose remembered head is older reads the log first, instead of paying for a write that collides. A wrong or
 * missing hint costs only time.
 */
export class HeadHints {
  readonly #seqs = new Map<string, number>();

  get(sessionId: string): number | undefined {
    return this.#seqs.get(sessionId);
  }

  /** Remembers the head in an answer about this session, if it has one, and returns the answer. */
  note<Answer>(sessionId: string, answer: Answer): Answer {
    const { seq } = asObject(asObject(answer).head);
    if (this.#seqs.size >= sessionsMax) this.#seqs.clear();
    if (typeof seq === "number") this.#seqs.set(sessionId, seq);
    return answer;
  }
}
