import { TrajectoryError } from "../base/errors.ts";
import { newTimedId } from "../base/ids.ts";
import type { ListPage } from "../derived/catalog/page.ts";
import type { Backends } from "../ports/backends.ts";
import { allRows, Documents, versioned } from "../ports/documents.ts";

/** A record that is to be erased. Its digest tells its copies from other sessions' records at that seq. */
export type Target = [seq: number, sha256: string];

/** A session from which to look for copies of these records, in it and in its forks. */
export interface Root {
  sessionId: string;
  targets: Target[];
}

/** What an admin asked for. It holds no content. */
export interface Erasure {
  id: string;
  actor: string;
  reason: string;
  createdAt: number;
  /** How many events it erases, not counting their copies. */
  events: number;
  roots: Root[];
  /** Since when no answer holds the content. */
  hiddenAt?: number;
  /** Since when no store does. */
  removedAt?: number;
}

/** How far an erasure has come in one session that holds a copy. */
export interface SessionProgress {
  sessionId: string;
  events: number;
  /** The newest of the session's orders that the erasure needs. Absent while a hold keeps it from being put. */
  orderSeq?: number;
  hiddenAt?: number;
  removedAt?: number;
}

export const erasureIdPattern = /^ers_[0-9a-f]{24}$/;

const partition = "erasures";
const cursorKey = { partition: "storage", sort: "erasures" };
const erasureFormat = versioned<Erasure>("An erasure", 1);
const progressFormat = versioned<SessionProgress>("An erasure's progress", 1);
const cursorFormat = versioned<{ doneThrough: string }>("The progress of erasures", 1);

/** Keeps erasures and their progress in the control table. */
export class ErasureRegistry {
  readonly #erasures: Documents<Erasure>;
  readonly #progress: Documents<SessionProgress>;
  readonly #cursor: Documents<{ doneThrough: string }>;

  constructor(private readonly backends: Backends) {
    const options = { ...backends, store: backends.control };
    this.#erasures = new Documents({ ...options, format: erasureFormat });
    this.#progress = new Documents({ ...options, format: progressFormat });
    this.#cursor = new Documents({ ...options, format: cursorFormat });
  }

  async add(asked: Pick<Erasure, "actor" | "reason" | "events" | "roots">): Promise<Erasure> {
    const createdAt = this.backends.clock.now();
    // Ids sort by time, which is the order of the list and of the job's work.
    const id = newTimedId("ers", createdAt, this.backends.random);
    const erasure = { id, createdAt, ...asked };
    await this.#erasures.update({ partition, sort: id }, (stored) => (stored ? undefined : erasure));
    return erasure;
  }

  async require(id: string): Promise<Erasure> {
    const found = await this.#erasures.get({ partition, sort: id });
    if (found) return found;
    throw new TrajectoryError("not_found", "erasure_not_found", `There is no erasure ${id}.`);
  }

  /** Notes that a step is done, unless it already was. */
  async mark({ id }: Erasure, step: "hiddenAt" | "removedAt"): Promise<void> {
    const now = this.backends.clock.now();
    await this.#erasures.update({ partition, sort: id }, (stored) => stored && { [step]: now, ...stored });
  }

  /** The newest first. */
  async list(limit: number, before?: string): Promise<ListPage<Erasure>> {
    const { rows, more } = await this.backends.control.query({ partition, before, descending: true, limit });
    return {
      items: rows.map(({ body }) => erasureFormat.parse(body)),
      next: more ? rows.at(-1)?.sort : undefined,
    };
  }

  /** Every erasure that may have work left, the oldest first. */
  async *recent(): AsyncGenerator<Erasure> {
    const after = (await this.#cursor.get(cursorKey))?.doneThrough;
    for await (const { body } of allRows(this.backends.control, { partition, after, limit: 20 }))
      yield erasureFormat.parse(body);
  }

  /** Takes this erasure, and all before it, out of `recent`. */
  async passOver({ id }: Erasure): Promise<void> {
    await this.#cursor.update(cursorKey, (cursor) =>
      cursor && cursor.doneThrough >= id ? undefined : { doneThrough: id },
    );
  }

  async sessionsOf({ id }: Erasure): Promise<SessionProgress[]> {
    const sessions: SessionProgress[] = [];
    for await (const { body } of allRows(this.backends.control, { partition: id, limit: 1000 }))
      sessions.push(progressFormat.parse(body));
    return sessions;
  }

  async changeSession(
    { id }: Erasure,
    sessionId: string,
    change: (stored: SessionProgress | undefined) => SessionProgress | undefined,
  ): Promise<void> {
    await this.#progress.update({ partition: id, sort: sessionId }, change);
  }
}
