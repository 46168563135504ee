import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { TrajectoryError } from "../base/errors.ts";
import { stringifyJson } from "../base/json/exact.ts";
import type { JsonObject } from "../base/json/value.ts";
import { hourMs, minuteMs } from "../base/limits.ts";
import type { Config } from "../config/config.ts";
import type { Backends } from "../ports/backends.ts";
import type { Trail, TrailEntry } from "./trail.ts";

/** Where a search looked. It has no member for what was looked for, because the trail is never purged. */
export interface SearchScope {
  /** The events of the whole team, the events of one session, or the titles in the list of sessions. */
  in: "team" | "session" | "titles";
  sessionId?: string | undefined;
  project?: string | undefined;
  /** The period, in Unix milliseconds. */
  from?: number | undefined;
  to?: number | undefined;
  /** The names of the further filters that were given, without their values. */
  filters?: string[];
}

const entriesRememberedMax = 10_000;

/**
 * Records in the trail who looked at what. One look is many requests, for further pages and polls, so equal entries
 * within a period are stored once. Await the entry before answering: what cannot be recorded is not shown, but for
 * reads and searches on a full disk.
 */
export class AccessLog {
  readonly #recorded = new LRUCache<string, true>({
    maxSize: entriesRememberedMax,
    sizeCalculation: () => 1,
  });
  /** The entries that met a full disk, by id. */
  readonly #owed = new Map<string, TrailEntry>();

  constructor(
    private readonly trail: Trail,
    private readonly backends: Pick<Backends, "clock" | "telemetry">,
    private readonly settings: Config["trail"],
  ) {}

  /** Call it for every page of a search whose cursor a client could make up. */
  searched(actor: string, scope: SearchScope): Promise<void> {
    return this.#recordOrOwe(this.#entry(actor, "search.made", { ...scope }, minuteMs));
  }

  async read(actor: string, sessionId: string): Promise<void> {
    if (this.settings.reads)
      await this.#recordOrOwe(this.#entry(actor, "session.read", { sessionId }, hourMs));
  }

  /** The actor was given links to the files of a team export or, with the id `scheduled`, of the scheduled export. */
  downloaded(actor: string, exportId: string): Promise<void> {
    return this.#recordOnce(this.#entry(actor, "export.downloaded", { exportId }, hourMs));
  }

  /** The entry's id derives from its content and period, so the log drops another instance's copy as a duplicate. */
  #entry(actor: string, name: string, details: JsonObject, periodMs: number): Required<TrailEntry> {
    const period = Math.floor(this.backends.clock.now() / periodMs);
    const id = `${name}:${hash("sha256", stringifyJson([actor, period, details])).slice(0, 32)}`;
    return { actor, name, id, details };
  }

  async #recordOnce(entry: Required<TrailEntry>): Promise<void> {
    if (this.#recorded.get(entry.id)) return;
    await this.trail.record(entry);
    this.#recorded.set(entry.id, true);
  }

  /**
   * Reads go on when the local server's disk is full. Their entries go to the server's own log at once, and into the
   * trail, with their time as `at`, at the first read or search that finds room.
   */
  async #recordOrOwe(entry: Required<TrailEntry>): Promise<void> {
    try {
      await this.#recordOnce(entry);
      for (const [id, owed] of this.#owed) {
        await this.trail.record(owed);
        this.#owed.delete(id);
      }
    } catch (error) {
      if (!(error instanceof TrajectoryError && error.code === "disk_full")) throw error;
      const { id, actor, name, details } = entry;
      if (this.#recorded.has(id) || this.#owed.has(id)) return;
      if (this.#owed.size >= entriesRememberedMax) throw error;
      this.#owed.set(id, { ...entry, details: { ...details, at: this.backends.clock.now() } });
      this.backends.telemetry.error("not yet in the trail: the disk is full", {
        actor,
        name,
        details: stringifyJson(details),
      });
    }
  }
}
