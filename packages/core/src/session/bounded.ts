/** Collections that hold a bounded number of items, however long a session is. */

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
