import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { stringifyJson } from "../base/json/exact.ts";
import type { JsonObject } from "../base/json/value.ts";
import { hourMs, minuteMs } from "../base/limits.ts";
import type { Config } from "../config/config.ts";
import type { Clock } from "../ports/effects.ts";
import type { Trail } from "./trail.ts";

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
 * within a period are stored once. Await the entry before answering: what cannot be recorded is not shown.
 */
export class AccessLog {
  readonly #recorded = new LRUCache<string, true>({
    maxSize: entriesRememberedMax,
    sizeCalculation: () => 1,
  });

  constructor(
    private readonly trail: Trail,
    private readonly clock: Clock,
    private readonly settings: Config["trail"],
  ) {}

  /** Call it for every page of a search whose cursor a client could make up. */
  searched(actor: string, scope: SearchScope): Promise<void> {
    return this.#recordOnce(actor, "search.made", { ...scope }, minuteMs);
  }

  async read(actor: string, sessionId: string): Promise<void> {
    if (this.settings.reads) await this.#recordOnce(actor, "session.read", { sessionId }, hourMs);
  }

  /** The actor was given links to the files of a team export or, with the id `scheduled`, of the scheduled export. */
  downloaded(actor: string, exportId: string): Promise<void> {
    return this.#recordOnce(actor, "export.downloaded", { exportId }, hourMs);
  }

  /** The entry's id derives from its content and period, so the log drops another instance's copy as a duplicate. */
  async #recordOnce(actor: string, name: string, details: JsonObject, periodMs: number): Promise<void> {
    const period = Math.floor(this.clock.now() / periodMs);
    const id = `${name}:${hash("sha256", stringifyJson([actor, period, details])).slice(0, 32)}`;
    if (this.#recorded.get(id)) return;
    await this.trail.record({ actor, name, id, details });
    this.#recorded.set(id, true);
  }
}
