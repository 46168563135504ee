/** Things that wait, under a name, for an event that has not come yet. */
export class Waiting<T> {
  readonly #lists = new Map<string, T[]>();

  get isEmpty(): boolean {
    return this.#lists.size === 0;
  }

  add(name: string, item: T): void {
    const list = this.#lists.get(name);
    if (list) list.push(item);
    else this.#lists.set(name, [item]);
  }

  take(name: string): T[] {
    if (this.isEmpty) return [];
    const list = this.#lists.get(name) ?? [];
    this.#lists.delete(name);
    return list;
  }

  rest(): T[] {
    return [...this.#lists.values()].flat();
  }
}
