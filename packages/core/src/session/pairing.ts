import type { RecordedEvent } from "../events/event.ts";
import { optionalExcerpt } from "./content.ts";
import { customKindOf } from "./vocabulary/words.ts";

/** An event's part in a pair, and the event id of the pair's call or request. */
export interface Link {
  role: "call" | "result" | "request" | "decision";
  id: string;
}

export function linkOf(event: Pick<RecordedEvent, "id" | "type" | "data">): Link | undefined {
  const { id, type, data } = event;
  if (type === "tool.call") return { role: "call", id };
  if (type === "tool.approval.requested") return { role: "request", id };
  if (type === "tool.approval.resolved")
    return { role: "decision", id: optionalExcerpt(data.approvalId) ?? "" };
  const answers = type === "tool.result" || (customKindOf(event) === "outcome" && data.status !== undefined);
  return answers ? { role: "result", id: optionalExcerpt(data.toolCallId) ?? "" } : undefined;
}

/** Whether a decision ends a request's wait. An agent that is waiting live accepts only a verified one. */
export function settles(request: { live: boolean }, decision: { verified?: boolean | undefined }): boolean {
  return decision.verified === true || !request.live;
}

/** A map that gives up its oldest entry when it is full. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  // One iterator serves for good. A new one would have to step over all the entries deleted so far.
  #oldest: Iterator<[Key, Value]> | undefined;

  constructor(
    private readonly sizeMax: number,
    private readonly onDrop: (value: Value) => void = () => {},
  ) {
    super();
  }

  override set(key: Key, value: Value): this {
    super.set(key, value);
    if (this.size > this.sizeMax) this.dropOldest();
    return this;
  }

  /** The map must not be empty. */
  dropOldest(): void {
    this.#oldest ??= this.entries();
    const [oldest, dropped] = this.#oldest.next().value as [Key, Value];
    this.delete(oldest);
    this.onDrop(dropped);
  }
}

/** Items that wait, under a name, for an event that has not come yet. When too many do, the oldest name gives up. */
export class Waiting<Item> {
  readonly #lists: BoundedMap<string, Item[]>;
  #size = 0;

  constructor(
    private readonly itemsMax: number,
    onDrop: (item: Item) => void = () => {},
  ) {
    this.#lists = new BoundedMap(itemsMax, (items) => {
      this.#size -= items.length;
      for (const item of items) onDrop(item);
    });
  }

  add(name: string, item: Item): void {
    if (this.#size === this.itemsMax) this.#lists.dropOldest();
    this.#size++;
    const list = this.#lists.get(name);
    if (list) list.push(item);
    else this.#lists.set(name, [item]);
  }

  take(name: string): Item[] {
    const list = this.#lists.get(name) ?? [];
    this.#lists.delete(name);
    this.#size -= list.length;
    return list;
  }

  entries(): [name: string, item: Item][] {
    return [...this.#lists].flatMap(([name, items]) => items.map((item): [string, Item] => [name, item]));
  }
}
