import { hash } from "node:crypto";
import { parseJson, stringifyJson } from "../../base/json/exact.ts";
import type { Layout } from "../../log/layout.ts";
import type { StoredIndex } from "../../log/session-index.ts";
import type { Commit } from "../../ports/commits.ts";
import type { ObjectStore } from "../../ports/objects.ts";
import type { StoredState } from "../../session/line-state.ts";
import type { StoredModels } from "../../session/models.ts";
import { rulesVersion } from "../../session/rules-version.ts";
import type { SummaryData } from "../../session/summary.ts";
import type { Tally } from "../../session/tally.ts";
import { allSnapshots, type CatalogEntry } from "../entry.ts";

export const snapshotFormat = 1;

/**
 * All that replaying a session up to `seq` would tell. Its size does not grow with the number of events, but it holds
 * the config, two numbers for each restore, every request that still waits, and the newest calls with no result.
 */
export interface Snapshot {
  format: number;
  /** The version of the session model that made it, and the generation of its catalog entry. */
  rules?: number;
  generation?: number;
  /** The newest order to erase events that it takes account of. */
  lastErasure?: number;
  sessionId: string;
  seq: number;
  /** The chain hash at `seq`. */
  hash: string;
  state: StoredState;
  summary: SummaryData;
  tally: Tally;
  models?: StoredModels;
  index: StoredIndex;
}

// The file is the snapshot's JSON with one more member at the end: the SHA-256 of all before it.
const checksumMember = (body: string): string => `,"sha256":"${hash("sha256", body, "hex")}"}`;
const checksumChars = checksumMember("").length;

/** Whether nothing that the session has erased can be in it. */
export const isCurrentAt = (head: Commit, { lastErasure = 0 }: { lastErasure?: number }): boolean =>
  lastErasure >= (head.lastErasure ?? 0);

/** Snapshots are derived. One that is missing, damaged or of another format is passed over. */
export class Snapshots {
  constructor(
    private readonly objects: ObjectStore,
    private readonly layout: Layout,
    private readonly entryOf: (sessionId: string) => Promise<CatalogEntry | undefined>,
  ) {}

  /** The newest snapshot up to `head` whose seq `accept` allows, for its index of ids, which no rule affects. */
  async newest(head: Commit, accept: (seq: number) => boolean): Promise<Pick<Snapshot, "index"> | undefined> {
    for await (const snapshot of this.#newestFirst(head, accept, await this.entryOf(head.sessionId)))
      return snapshot;
    return undefined;
  }

  /** As `newest`, among those whose state is what a replay would give today. */
  async newestState(
    head: Commit,
    accept: (seq: number) => boolean,
    known?: CatalogEntry,
  ): Promise<Snapshot | undefined> {
    const entry = known ?? (await this.entryOf(head.sessionId));
    if (entry?.rules === undefined) return undefined;
    for await (const snapshot of this.#newestFirst(head, accept, entry))
      if (
        snapshot.rules === rulesVersion &&
        snapshot.generation === entry.generation &&
        isCurrentAt(head, snapshot)
      )
        return snapshot;
    return undefined;
  }

  async *#newestFirst(
    head: Commit,
    accept: (seq: number) => boolean,
    entry: CatalogEntry | undefined,
  ): AsyncGenerator<Snapshot> {
    for (const seq of allSnapshots(entry).toReversed()) {
      const snapshot = seq <= head.last && accept(seq) ? await this.get(head.sessionId, seq) : undefined;
      if (snapshot) yield snapshot;
    }
  }

  async get(sessionId: string, seq: number): Promise<Snapshot | undefined> {
    const text = (await this.objects.get(this.layout.snapshot(sessionId, seq)))?.toString() ?? "";
    const body = text.slice(0, -checksumChars);
    if (text !== body + checksumMember(body) || body === "") return undefined;
    const snapshot = parseJson(`${body}}`) as unknown as Snapshot;
    return snapshot.format === snapshotFormat && snapshot.sessionId === sessionId && snapshot.seq === seq
      ? snapshot
      : undefined;
  }

  async put(snapshot: Snapshot): Promise<void> {
    const body = stringifyJson(snapshot).slice(0, -1);
    await this.objects.replace(
      this.layout.snapshot(snapshot.sessionId, snapshot.seq),
      Buffer.from(body + checksumMember(body)),
    );
  }

  delete(sessionId: string, seq: number): Promise<void> {
    return this.objects.delete(this.layout.snapshot(sessionId, seq));
  }
}
