import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside the components that show it. */
export class Store<T> {
  readonly #listeners = new Set<() => void>();
  #value: T;

  constructor(value: T) {
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }

  set(value: T): void {
    this.#value = value;
    for (const listener of this.#listeners) listener();
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, show] = useState(() => store.value);
  useLayoutEffect(() => {
    const update = (): void => show(() => store.value);
    update();
    return store.subscribe(update);
  }, [store]);
  return store.value;
}
