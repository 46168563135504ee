import pMap from "p-map";
import { errorFields, isKind } from "../base/errors.ts";
import { limits, secondMs } from "../base/limits.ts";
import type { Catalog } from "../derived/catalog/catalog.ts";
import type { Backends } from "../ports/backends.ts";
import { Documents } from "../ports/documents.ts";
import { sameHead } from "../proof/leaf.ts";
import { Ledger } from "./ledger.ts";
import { type NextLeaf, nextLeaf } from "./next-leaf.ts";
import { batchLeavesMax, cursorRowKey } from "./rows.ts";
import type { SessionLog } from "./session-log.ts";
import { LedgerWriter, rowWritesAtOnce, type UndatedLeaf } from "./writer.ts";

/** Sessions that a seal reads at once, each a page or a block at a time. */
export const sessionsAtOnce = 8;
/** A seal starts no further session this close to its deadline, which leaves time to store and sign. */
const sealReserveMs = 20 * secondMs;

export interface SealParts {
  backends: Backends;
  log: SessionLog;
  catalog: Pick<Catalog, "unsealed" | "markSealed">;
}

export interface SealRequest {
  /** Sealed from the log's own head, whether or not the catalog lists them yet. */
  sessions?: readonly string[];
  /** Ends with a marker, after everything else is sealed. */
  marker?: boolean;
}

export type SealResult = {
  /** The leaves that the checkpoint covers. */
  size: number;
  /** Leaves that this run added, by type. */
  sealed: number;
  purged: number;
  /** Sessions that could not be sealed. Each raised an alarm. */
  broken: string[];
  /** How many more there are, if that is not all of them. */
  brokenUnlisted?: number;
  /** The index of the marker. */
  marker?: number;
  /** False if it stopped at its deadline. */
  complete: boolean;
};

/** Adds a leaf for each session that moved, and signs. It may be killed at any call, or run twice at once. */
export async function seal(parts: SealParts, request: SealRequest, deadline: number): Promise<SealResult> {
  const writer = await LedgerWriter.open(parts.backends);
  const run = new SealRun(parts, writer, deadline);
  const complete = (await run.sealAll(request.sessions ?? [])) && (await sealListed(parts, run));
  const marker = request.marker && complete && !run.fault ? await appendMarker(writer) : undefined;
  const { size } = await writer.sign();
  if (run.fault) throw run.fault;
  const broken = [...run.broken].slice(0, limits.unsealableSessionsListedMax);
  return {
    size,
    ...run.added,
    broken,
    brokenUnlisted: run.broken.size - broken.length || undefined,
    marker,
    complete,
  };
}

/**
 * Seals the sessions that the catalog lists as unsealed. A run that is out of time stores its place in that list
 * for the next, or the same busy sessions would always come first.
 */
async function sealListed({ backends, catalog }: SealParts, run: SealRun): Promise<boolean> {
  const cursors = new Documents<{ after?: string }>({ ...backends, store: backends.ledger });
  const resumeAfter = (await cursors.get(cursorRowKey))?.after;
  for (const after of resumeAfter ? [resumeAfter, undefined] : [undefined]) {
    const places = new Map<string, string>();
    const flush = async (): Promise<boolean> => {
      const done = await run.sealAll([...places.keys()]);
      const reached = places.get(run.lastStarted);
      if (!done && reached) await cursors.update(cursorRowKey, () => ({ after: reached }));
      places.clear();
      return done;
    };
    for await (const { id, cursor } of catalog.unsealed(after)) {
      places.set(id, cursor);
      if (places.size === batchLeavesMax && !(await flush())) return false;
    }
    if (!(await flush())) return false;
  }
  if (resumeAfter) await cursors.update(cursorRowKey, () => ({}));
  return true;
}

async function appendMarker(writer: LedgerWriter): Promise<number> {
  while ((await writer.append([{ type: "marker" }])) === "taken");
  return writer.size - 1;
}

/**
 * What a session adds to the ledger. An erase leaf stands between a marker and a seal of the same time, so it is never
 * the leaf on either side of a bundle's period, and release 0.1.0 still verifies the bundles before and after it.
 */
function leavesOf({ leaf, erasure }: NextLeaf): UndatedLeaf[] {
  if (!leaf) return [];
  return erasure ? [{ type: "marker" }, erasure, leaf] : [leaf];
}

class SealRun {
  readonly added = { sealed: 0, purged: 0 };
  readonly broken = new Set<string>();
  /** A fault that is no damage: a transient one, or data from a newer release. It fails the run, but only after the other sessions are sealed. */
  fault: Error | undefined;
  lastStarted = "";

  constructor(
    private readonly parts: SealParts,
    private readonly writer: LedgerWriter,
    private readonly deadline: number,
  ) {}

  /** False if time ran out first. */
  async sealAll(sessionIds: readonly string[]): Promise<boolean> {
    // A session twice in one batch would get two leaves from the same start.
    const waiting = [...new Set(sessionIds)].filter((id) => !this.broken.has(id));
    while (waiting.length > 0) {
      if (this.#isOutOfTime()) return false;
      waiting.push(...(await this.#sealBatch(waiting.splice(0, batchLeavesMax))));
    }
    return true;
  }

  /**
   * Whether to stop. A run tries at least one session however little time it has, so that running it again always
   * helps.
   */
  #isOutOfTime(): boolean {
    return this.lastStarted !== "" && this.parts.backends.clock.now() > this.deadline - sealReserveMs;
  }

  /** Returns the sessions that need another turn. */
  async #sealBatch(sessionIds: string[]): Promise<string[]> {
    const again: string[] = [];
    const planned: NextLeaf[] = [];
    const plan = async (sessionId: string): Promise<void> => {
      if (this.#isOutOfTime()) return void again.push(sessionId);
      const next = await this.#nextLeafOf(sessionId);
      if (next) planned.push(next);
    };
    await pMap(sessionIds, plan, { concurrency: sessionsAtOnce });

    // An erase leaf can be a hundred times the size of another, so each gets a row of its own.
    const batches = [
      planned.filter(({ erasure }) => !erasure),
      ...planned.filter(({ erasure }) => erasure).map((next) => [next]),
    ];
    for (const [at, batch] of batches.entries()) {
      // After a race, what was planned for any of these sessions may be out of date.
      if (!(await this.#store(batch)))
        return [
          ...again,
          ...batches
            .slice(at)
            .flat()
            .map(({ sessionId }) => sessionId),
        ];
      again.push(...batch.filter(({ more }) => more).map(({ sessionId }) => sessionId));
    }
    return again;
  }

  /** False if another sealer was first. */
  async #store(planned: NextLeaf[]): Promise<boolean> {
    const { backends, catalog } = this.parts;
    const leaves = planned.flatMap(leavesOf);
    const lastWrite = Math.max(...planned.map(({ writtenAt }) => writtenAt));
    if (leaves.length > 0 && (await this.writer.append(leaves, lastWrite)) === "taken") return false;
    for (const { type, sessionId, from, to } of planned.flatMap(({ leaf }) => leaf ?? [])) {
      this.added[type === "seal" ? "sealed" : "purged"]++;
      if (type === "purge" && !sameHead(from, to))
        backends.telemetry.alarm("chain_broken", { sessionId, reason: "purged before it was sealed" });
    }
    await pMap(planned, ({ sessionId, sealed }) => catalog.markSealed(sessionId, sealed), {
      concurrency: rowWritesAtOnce,
    });
    return true;
  }

  async #nextLeafOf(sessionId: string): Promise<NextLeaf | undefined> {
    const { backends, log } = this.parts;
    this.lastStarted = sessionId;
    try {
      return await nextLeaf(log, sessionId, await new Ledger(backends.ledger).lastLeafOf(sessionId));
    } catch (error) {
      // The session was purged while it was read. A purge needs the head sealed, and asks for a seal of its own.
      if (isKind(error, "gone")) return undefined;
      if (isKind(error, "unavailable", "overloaded", "failed", "unsupported")) this.fault ??= error;
      else {
        this.broken.add(sessionId);
        backends.telemetry.alarm("chain_broken", { sessionId, ...errorFields(error) });
      }
      return undefined;
    }
  }
}
