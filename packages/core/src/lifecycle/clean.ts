import { TrajectoryError } from "../base/errors.ts";
import type { Listed } from "../derived/catalog/catalog.ts";
import type { ListPage } from "../derived/catalog/page.ts";
import { type SessionInfo, sessionInfo } from "../derived/catalog/session.ts";
import { trailId } from "../events/event.ts";
import { Budget } from "../jobs/budget.ts";
import type { JobContext } from "../jobs/job.ts";
import { Ledger } from "../ledger/ledger.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "./attempt.ts";
import { isTombstone } from "./erase.ts";
import { holdsOn } from "./holds.ts";
import { maintainSession } from "./maintenance.ts";
import { isRetained, obstacleTo, purge, type SpareReason } from "./purge.ts";

export interface CleanCandidate extends SessionInfo {
  /** Why a clean would leave it, or null if it would purge it. */
  spared: "hold" | "retention" | null;
  /** The forks, at any depth, that hold copies of its records. */
  forks: string[];
}

/** What a clean would do to each archived session, the longest idle first. */
export async function planClean(
  runtime: Pick<Runtime, "backends" | "catalog" | "config">,
  limit: number,
  cursor?: string,
): Promise<ListPage<CleanCandidate>> {
  const items: CleanCandidate[] = [];
  let next: string | undefined;
  for await (const { entry, cursor: reached } of runtime.catalog.sorted("updated", { after: cursor }, [
    "archived",
  ])) {
    if (items.length === limit) return { items, next };
    items.push(await candidateOf(runtime, entry));
    next = reached;
  }
  return { items };
}

/** What a clean would do to one session, which must be archived. */
export async function planCleanOf(
  runtime: Pick<Runtime, "backends" | "catalog" | "config" | "log">,
  sessionId: string,
): Promise<CleanCandidate> {
  const head = await runtime.log.open(sessionId);
  const entry = await runtime.catalog.get(sessionId);
  if (entry?.listing && entry.archivedSeq === head.last)
    return candidateOf(runtime, { ...entry, listing: entry.listing });
  const message = `The session ${sessionId} is active, and only an archived one can be destroyed. Run \`trajectory session archive ${sessionId}\` first.`;
  throw new TrajectoryError("conflict", "session_active", message);
}

async function candidateOf(
  runtime: Pick<Runtime, "backends" | "catalog" | "config">,
  entry: Listed["entry"],
): Promise<CleanCandidate> {
  const [holds, forks] = await Promise.all([holdsOn(runtime, entry.id), forksOf(runtime, entry.id)]);
  const retained = isRetained(runtime, entry.listing.updatedAt) ? "retention" : null;
  return { ...sessionInfo(entry, entry.listing), spared: holds.length > 0 ? "hold" : retained, forks };
}

async function forksOf(runtime: Pick<Runtime, "catalog">, sessionId: string): Promise<string[]> {
  const forks: string[] = [];
  // A purged fork holds no records, but its own forks still hold their copies.
  for await (const { id, listing } of runtime.catalog.forks(sessionId))
    forks.push(...(listing ? [id] : []), ...(await forksOf(runtime, id)));
  return forks;
}

/** A session as someone saw it when they agreed to its purge. */
export type PurgeTarget = { id: string; seq: number };

export type Cleaned = {
  purged: string[];
  spared: { id: string; reason: SpareReason }[];
  failed: string[];
  complete: boolean;
};

/** Purges archived sessions: seals what is left of them, puts their tombstones, erases them and seals that. */
export async function clean(
  runtime: Runtime,
  sessions: readonly PurgeTarget[],
  { actor, deadline }: JobContext,
): Promise<Cleaned> {
  const { backends, log, jobs } = runtime;
  const budget = new Budget(backends.clock, deadline);
  const ledger = new Ledger(backends.ledger);
  const isSealed = async ({ sessionId, hash }: Commit): Promise<boolean> =>
    (await ledger.sealedHead(sessionId))?.hash === hash;
  const seal = async (ids: string[]): Promise<void> => {
    if (ids.length > 0) await jobs.run("seal", { sessions: ids }, actor, deadline);
  };
  const result: Cleaned = { purged: [], spared: [], failed: [], complete: true };

  const ready: Commit[] = [];
  const unsealed: string[] = [];
  for (const { id, seq } of sessions) {
    const head = await log.head(id);
    const reason = isTombstone(head) ? undefined : head ? await obstacleTo(runtime, head, seq) : "not_found";
    if (reason) result.spared.push({ id, reason });
    else if (head) ready.push(head);
    if (head && !reason && !(await isSealed(head))) unsealed.push(id);
  }
  // Seal before marking a session as being purged. A mark blocks holds, so one that cannot be sealed must not get it.
  await seal(unsealed);

  for (const head of ready) {
    const id = head.sessionId;
    if (budget.spent) return { ...result, complete: false };
    const reason = isTombstone(head)
      ? undefined
      : (await isSealed(head))
        ? await purge(runtime, head, actor)
        : "unsealed";
    if (reason) result.spared.push({ id, reason });
    else result.purged.push(id);
    if (!reason && !(await attempt(runtime, id, () => maintainSession(runtime, id, budget))))
      result.failed.push(id);
  }
  await seal(result.purged.length > 0 ? [...result.purged, trailId] : []);
  return result;
}
