import { errorFields, isKind, secondMs } from "@trajectory/core";
import type { EntryAtCursor } from "@trajectory/core/derived";
import type { CommitStore, Telemetry } from "@trajectory/core/ports";

/** How long changes are gathered, so that a burst of appends costs one projection, as it does in the cloud. */
const batchingMs = 250;
/** The wait before a projection that storage refused, on a full disk for example, is tried again. */
const retryMs = 5 * secondMs;

/** Stands in for the log table's stream, which dynalite lacks. It projects each session that changed. */
export class LocalStream {
  readonly #changed = new Set<string>();
  #project: ((sessionId: string) => Promise<void>) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(private readonly telemetry: Telemetry) {}

  /** Wraps the store so that each put marks its session as changed. */
  watch(commits: CommitStore): CommitStore {
    return {
      query: (query) => commits.query(query),
      // A put that failed, or met its own retry, may still have been stored.
      put: (commit) => commits.put(commit).finally(() => this.note(commit.sessionId)),
    };
  }

  /** Projects every known session once, because the last process may have ended with changes pending. */
  start(project: (sessionId: string) => Promise<void>, known: AsyncIterable<EntryAtCursor>): void {
    this.#project = project;
    const recover = async (): Promise<void> => {
      for await (const { entry } of known) {
        if (!this.#project) return;
        this.note(entry.id);
      }
    };
    this.#running = recover().catch((error: unknown) =>
      this.telemetry.error("recovery failed", errorFields(error)),
    );
  }

  note(sessionId: string): void {
    this.#changed.add(sessionId);
    this.#timer ??= setTimeout(() => void this.settled(), batchingMs).unref();
  }

  /** Resolves once every change noted so far has been projected. */
  settled(): Promise<void> {
    this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      this.#running = this.#deliver();
      return this.#running;
    });
    return this.#next;
  }

  /** Waits only for the session that is being projected. The next start projects every session anyway. */
  async close(): Promise<void> {
    this.#project = undefined;
    await this.settled();
  }

  async #deliver(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const sessionId of [...this.#changed]) {
      this.#changed.delete(sessionId);
      await this.#project?.(sessionId).catch((error: unknown) => {
        this.telemetry.error("projection failed", { sessionId, ...errorFields(error) });
        if (isKind(error, "unavailable")) setTimeout(() => this.note(sessionId), retryMs).unref();
      });
    }
  }
}
