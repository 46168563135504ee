import pMap from "p-map";
import type { Guarded } from "../auth/permissions.ts";
import { isKind } from "../base/errors.ts";
import type { Catalog } from "../derived/catalog/catalog.ts";
import { sortKeyOf } from "../derived/entry.ts";
import type { LogRecord } from "../events/record.ts";
import type { Log } from "../log/log.ts";
import type { Commit } from "../ports/commits.ts";

/** Among more forks of one session than this, an inherited event may be found twice. It is never missed. */
const forksMax = 200;

/** A cursor has room for this much of the awaited sessions' ids. Past that, too, an event may be found twice. */
const awaitedCharsMax = 2600;
const headsAtOnce = 16;

/** A fork that the search covers, and what is known of how much it copied from one ancestor. */
interface Fork {
  id: string;
  /** Its place in the search's order. */
  key: string;
  holdsThrough: number;
  lacksFrom: number;
}

function remembered<T>(known: Map<string, Promise<T>>, id: string, load: () => Promise<T>): Promise<T> {
  const value = known.get(id) ?? load();
  known.set(id, value);
  return value;
}

/** A session that cannot be read shows nothing, so its copies must. */
function unreadable(error: unknown): undefined {
  if (isKind(error, "gone", "corrupt", "unsupported")) return undefined;
  throw error;
}

/**
 * Decides which session shows an inherited event: the one where it happened or, if the search does not cover that,
 * the oldest covered fork with a copy. That session comes later in the search, and may be purged before its turn, so
 * it is awaited until it has been searched.
 */
export class Copies {
  readonly #heads = new Map<string, Promise<Commit | undefined>>();
  readonly #forks = new Map<string, Promise<Fork[]>>();
  readonly #awaited: Set<string>;

  constructor(
    private readonly parts: { log: Log; catalog: Catalog },
    private readonly covers: (session: Guarded) => boolean,
    awaited: readonly string[] = [],
  ) {
    this.#awaited = new Set(awaited);
  }

  get awaited(): string[] {
    return [...this.#awaited];
  }

  markSearched(id: string): void {
    this.#awaited.delete(id);
  }

  /** At the end of a search: the sessions that were purged before they could show what was left to them. */
  async lost(): Promise<string[]> {
    const heads = await pMap(this.#awaited, (id) => this.parts.log.head(id).catch(unreadable), {
      concurrency: headsAtOnce,
    });
    return heads.flatMap((head) =>
      head?.body.kind === "tombstone" && this.covers(head) ? head.sessionId : [],
    );
  }

  /** `record` was inherited by the fork whose place in the search's order is `key`. */
  async isShownElsewhere(record: LogRecord, key: string): Promise<boolean> {
    const origin = record.header.sessionId;
    if (await this.#coveredHead(origin)) return this.#leaveTo(origin);
    for (const fork of await remembered(this.#forks, origin, () => this.#forksOf(origin))) {
      if (fork.key < key && (await this.#holds(fork, origin, record.seq).catch(unreadable)))
        return this.#leaveTo(fork.id);
    }
    return false;
  }

  /** False if there is no room to await that session. */
  #leaveTo(id: string): boolean {
    if (this.#awaited.has(id)) return true;
    if (JSON.stringify([...this.#awaited, id]).length > awaitedCharsMax) return false;
    this.#awaited.add(id);
    return true;
  }

  #coveredHead(id: string): Promise<Commit | undefined> {
    return remembered(this.#heads, id, async () => {
      const head = await this.parts.log.head(id).catch(unreadable);
      return head && head.body.kind !== "tombstone" && this.covers(head) ? head : undefined;
    });
  }

  /** The covered forks of a session and of its forks, the oldest first. */
  async #forksOf(origin: string): Promise<Fork[]> {
    const forks: Fork[] = [];
    const family = [origin];
    for (const parent of family) {
      if (family.length > forksMax) break;
      for await (const { id, listing } of this.parts.catalog.forks(parent)) {
        if (listing && this.covers({ sessionId: id, access: listing.access })) {
          const key = sortKeyOf(id, listing, "created");
          forks.push({ id, key, holdsThrough: 0, lacksFrom: Number.POSITIVE_INFINITY });
        }
        if (family.push(id) > forksMax) break;
      }
    }
    return forks.sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  /** A fork holds an ancestor's own records up to some seq, so one block answers for many of them. */
  async #holds(fork: Fork, origin: string, seq: number): Promise<boolean> {
    if (seq <= fork.holdsThrough || seq >= fork.lacksFrom) return seq <= fork.holdsThrough;
    const head = await this.#coveredHead(fork.id);
    if (!head) return false;
    for await (const block of this.parts.log.reader.blocks(head, { first: seq, last: seq })) {
      const last = block.records.findLast(({ header }) => header.sessionId === origin)?.seq ?? 0;
      fork.holdsThrough = Math.max(fork.holdsThrough, last);
    }
    if (seq > fork.holdsThrough) fork.lacksFrom = Math.min(fork.lacksFrom, seq);
    return seq <= fork.holdsThrough;
  }
}
