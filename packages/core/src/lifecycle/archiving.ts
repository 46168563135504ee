import { dayMs } from "../base/limits.ts";
import { type CatalogEntry, sortable } from "../derived/entry.ts";
import type { Budget } from "../jobs/budget.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "./attempt.ts";
import { maintainSession, movesAtOnce } from "./maintenance.ts";
import { archive } from "./write-segments.ts";

export interface Archived {
  archived: number;
  failed: string[];
  complete: boolean;
}

/** The last append of the most recently active session that the config sends to the archive. */
export async function idleCutoff({
  config,
  catalog,
  backends,
}: Pick<Runtime, "backends" | "catalog" | "config">): Promise<number> {
  const byAge = backends.clock.now() - config.storage.archive.after_days * dayMs;
  const { max_files } = config.storage.rotation;
  if (max_files === undefined) return byAge;
  let active = 0;
  for await (const { entry } of catalog.sorted("updated", { descending: true }, ["active"])) {
    if (++active > max_files) return Math.max(byAge, entry.listing.updatedAt);
  }
  return byAge;
}

/**
 * Archives the active sessions whose last append was at or before `cutoff`, the longest idle first. A session that an
 * earlier run began and did not finish may have crashed that run. Those go last, one at a time, least recently tried first.
 */
export async function archiveIdle(runtime: Runtime, cutoff: number, budget: Budget): Promise<Archived> {
  const { catalog, backends } = runtime;
  const outcome: Archived = { archived: 0, failed: [], complete: true };
  const unfinished: { id: string; triedAt: number }[] = [];
  const visit = async (id: string, retry: boolean): Promise<void> => {
    const now = backends.clock.now();
    const { triedAt, archivedSeq } = (await noteTry(runtime, id, now, retry)) ?? {};
    if (triedAt === undefined) return;
    if (triedAt !== now) return void (retry || unfinished.push({ id, triedAt }));
    const work = async (): Promise<void> => {
      if (await archiveIfIdle(runtime, id, cutoff, budget, !retry && archivedSeq === undefined))
        outcome.archived++;
    };
    if (!(await attempt(runtime, id, work))) outcome.failed.push(id);
  };

  const idle = catalog.sorted("updated", { before: sortable(Math.max(0, cutoff + 1)) }, ["active"]);
  await budget.forEach(idle, movesAtOnce, ({ entry }) => visit(entry.id, false));
  unfinished.sort((a, b) => a.triedAt - b.triedAt);
  await budget.forEach(unfinished, 1, ({ id }) => visit(id, true));
  return { ...outcome, complete: !budget.spent };
}

/** Archives one session, however recent its last append. One that is archived already is not counted. */
export async function archiveSession(runtime: Runtime, id: string, budget: Budget): Promise<Archived> {
  const { last } = await runtime.log.open(id);
  const archivedSeq = (await runtime.catalog.get(id))?.archivedSeq;
  let archived = 0;
  const work = async (): Promise<void> => {
    if (await archiveIfIdle(runtime, id, Number.POSITIVE_INFINITY, budget, false)) archived++;
  };
  const failed = archivedSeq === last || (await attempt(runtime, id, work)) ? [] : [id];
  return { archived, failed, complete: archived > 0 || !budget.spent };
}

/** Returns the session's entry, whose `triedAt` is `now` if this run may go ahead, and unset if it is no longer active. */
function noteTry(
  { catalog }: Pick<Runtime, "catalog">,
  id: string,
  now: number,
  retry: boolean,
): Promise<CatalogEntry | undefined> {
  return catalog.update(id, ({ listing, archivedSeq, triedAt }) =>
    listing && listing.head.seq !== archivedSeq && (retry || triedAt === undefined)
      ? { triedAt: now }
      : undefined,
  );
}

async function archiveIfIdle(
  runtime: Runtime,
  id: string,
  cutoff: number,
  budget: Budget,
  firstTime: boolean,
): Promise<boolean> {
  await runtime.projector.project(id);
  const head = await runtime.log.open(id);
  // The index may lag, so the log's head decides whether the session is idle.
  if (head.writtenAt > cutoff) {
    await runtime.catalog.update(id, () => ({ triedAt: undefined }));
    return false;
  }
  const listed = await archive(runtime, head, budget, firstTime);
  if (listed) await maintainSession(runtime, id, budget, listed);
  return listed !== undefined;
}
