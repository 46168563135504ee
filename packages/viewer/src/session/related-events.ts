import { asString, type Json } from "@trajectory/core";
import { eventIdPattern } from "@trajectory/core/events";
import { ask, eventPath } from "../api/http.ts";
import { problemOf } from "../api/problem.ts";
import type { ReadEvent } from "../api/shapes.ts";
import { Store } from "../store.ts";
import type { Feed } from "./feed.ts";
import { windowEventsMax } from "./feed.ts";
import { findEvent } from "./reading.ts";
import type { Step } from "./steps.ts";

/** Fetches the rest of a step on the screen when a page's edge or a search has left it out of the list. */
export class RelatedEvents extends Store<readonly ReadEvent[]> {
  readonly #asked = new Set<string>();
  readonly #searchedTo = new Map<string, number>();
  readonly #controller = new AbortController();

  constructor(
    private readonly sessionId: string,
    private readonly feed: Feed,
  ) {
    super([]);
  }

  /** `unanswered` holds the ids of the calls and requests for which there is nothing to find. */
  complete({ call, request, decisions, result }: Step, unanswered: ReadonlySet<string>): void {
    if (!call) this.#fetch("tool.call", (result ?? request)?.data.toolCallId);
    if (!request) this.#fetch("tool.approval.requested", decisions[0]?.data.approvalId);
    if (call && !result && !unanswered.has(call.id)) this.#seek("tool.result", "toolCallId", call);
    if (request && decisions.length === 0 && !unanswered.has(request.id)) {
      this.#seek("tool.approval.resolved", "approvalId", request);
    }
  }

  close(): void {
    this.#controller.abort();
  }

  #fetch(type: string, name: Json | undefined): void {
    const id = asString(name) ?? "";
    if (!eventIdPattern.test(id) || this.feed.value.events.some((event) => event.id === id)) return;
    this.#find(type, id, (signal) => ask<ReadEvent>(eventPath(this.sessionId, id), { signal }));
  }

  /** An answer that is not there yet may still come, so the search goes on from where it ended as the session grows. */
  #seek(type: string, member: string, { id, seq }: ReadEvent): void {
    const { head, high } = this.feed.value;
    const after = Math.max(this.#searchedTo.get(id) ?? 0, this.feed.filter.search ? seq : high);
    if (after >= head) return;
    const answers = (event: ReadEvent): boolean => event.data[member] === id;
    this.#find(type, id, async (signal) => {
      const found = await findEvent(this.sessionId, { type, after, q: id }, answers, signal);
      if (!found) {
        this.#searchedTo.set(id, head);
        this.#asked.delete(`${type} ${id}`);
        // The rows look again, in case the session grew meanwhile.
        if (this.feed.value.head > head) this.set([...this.value]);
      }
      return found;
    });
  }

  #find(type: string, id: string, read: (signal: AbortSignal) => Promise<ReadEvent | undefined>): void {
    const key = `${type} ${id}`;
    if (this.#asked.has(key) || this.feed.filter.types?.includes(type) === false) return;
    this.#asked.add(key);
    read(this.#controller.signal).then(
      (event) => {
        if (event?.type !== type || this.value.some(({ seq }) => seq === event.seq)) return;
        if (this.value.length < windowEventsMax) return this.set([...this.value, event]);
        this.#asked.clear();
        this.set([event]);
      },
      // An agent may name an event that it never sent, and the row is then shown as it is. Other failures may pass.
      (error) => problemOf(error).status !== 404 && this.#asked.delete(key),
    );
  }
}
