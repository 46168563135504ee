import type { Runtime } from "@trajectory/core/runtime";
import type { Worker } from "@trajectory/functions/tasks";

/**
 * One function instance, with caches of its own. As on Lambda, it is frozen between invocations: work that
 * one left behind stands still, and goes on during the next, however much later that is.
 */
export class Instance {
  runtime: Runtime;
  worker: Worker;
  dead = false;
  /** What ends each invocation under way, should the instance die. */
  readonly #invocations = new Set<() => void>();
  #frozen: { thawed: Promise<void>; thaw: () => void } | undefined;

  begin(killed: () => void) {
    this.#invocations.add(killed);
    this.#frozen?.thaw();
    this.#frozen = undefined;
  }

  isRunning = (killed: () => void) => this.#invocations.has(killed);

  end(killed: () => void) {
    this.#invocations.delete(killed);
    if (this.#invocations.size > 0) return;
    let thaw: () => void;
    const thawed = new Promise<void>((resolve) => {
      thaw = resolve;
    });
    this.#frozen = { thawed, thaw };
  }

  kill() {
    this.dead = true;
    for (const killed of this.#invocations) killed();
    this.#invocations.clear();
  }

  /** What its code must wait for before it goes on, if anything. */
  get standstill(): Promise<void> | undefined {
    return this.dead ? new Promise(() => {}) : this.#frozen?.thawed;
  }
}
