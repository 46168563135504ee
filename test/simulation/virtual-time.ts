/** Its `then` queues a microtask without the async resource that `queueMicrotask` makes. */
const resolved = Promise.resolve();

/** A clock that jumps to the next sleeper as soon as nothing else can run. */
export class VirtualTime {
  #now = Date.UTC(2026, 5, 1);
  /** The next to wake is last. */
  readonly #sleepers: { at: number; wake: () => void }[] = [];

  now = () => this.#now;

  sleep = (ms: number) => new Promise<void>((wake) => this.after(ms, wake));

  after(ms: number, wake: () => void) {
    const at = this.#now + Math.ceil(ms);
    let position = this.#sleepers.length;
    while (position > 0 && this.#sleepers[position - 1].at <= at) position--;
    this.#sleepers.splice(position, 0, { at, wake });
  }

  /** Runs until `work` settles. */
  run<T>(work: Promise<T>): Promise<T> {
    let settled = false;
    const done = work.finally(() => {
      settled = true;
    });
    // Streams move on in ticks of their own, and time must stand still until those have run too.
    const { nextTick } = process;
    let othersTicked = false;
    process.nextTick = (...args) => {
      othersTicked = true;
      nextTick(...args);
    };

    const stuck = new Promise<never>((_, reject) => {
      // A tick that is queued from a microtask runs only once every other microtask has.
      const queueStep = () => nextTick(step);
      const whenQuiet = () => resolved.then(queueStep);
      const step = () => {
        if (settled) return;
        if (othersTicked) {
          othersTicked = false;
          return whenQuiet();
        }
        const next = this.#sleepers.pop();
        if (!next) return reject(new Error("Nothing can run, but the work is not done."));
        this.#now = next.at;
        next.wake();
        whenQuiet();
      };
      whenQuiet();
    });
    return Promise.race([done, stuck]).finally(() => {
      process.nextTick = nextTick;
    });
  }
}
