import pMap from "p-map";
import { dayMs, limits } from "../base/limits.ts";
import { Ledger } from "../ledger/ledger.ts";
import type { Backends } from "../ports/backends.ts";
import { removableAt } from "./job.ts";
import { type Erasure, ErasureRegistry } from "./registry.ts";

/** Not yet out of every answer; out of those; out of every store too; out of the backups too. */
export const erasureStates = ["unfinished", "hidden", "removed", "complete"] as const;

/** What is done and what is left. A time is null until its step is done, or until it can be known. */
export interface ErasureSummary extends Pick<Erasure, "id" | "actor" | "reason" | "createdAt" | "events"> {
  state: (typeof erasureStates)[number];
  hiddenAt: number | null;
  /** When the lifecycle job should have removed the stored copies. */
  removalDueAt: number | null;
  removedAt: number | null;
  /** Until when the tables' point-in-time backups may hold the content. */
  backupsUntil: number | null;
}

export interface ErasureStatus extends ErasureSummary {
  /** A session whose `hiddenAt` is null is under a legal hold. */
  sessions: {
    id: string;
    events: number;
    hiddenAt: number | null;
    sealed: boolean;
    removedAt: number | null;
  }[];
}

export function summaryOf(erasure: Erasure, now: number): ErasureSummary {
  const { id, actor, reason, createdAt, events, hiddenAt = null, removedAt = null } = erasure;
  const backupsUntil = removedAt && removedAt + limits.backupDays * dayMs;
  const stepsDone = [hiddenAt, removedAt, backupsUntil !== null && backupsUntil <= now].filter(
    Boolean,
  ).length;
  return {
    id,
    actor,
    reason,
    createdAt,
    events,
    state: erasureStates[stepsDone] ?? "unfinished",
    hiddenAt,
    removalDueAt: hiddenAt && removableAt(hiddenAt) + limits.lifecycleEveryMs + limits.jobMsMax,
    removedAt,
    backupsUntil,
  };
}

export async function statusOf(backends: Backends, erasure: Erasure): Promise<ErasureStatus> {
  const ledger = new Ledger(backends.ledger);
  const sessions = await pMap(
    await new ErasureRegistry(backends).sessionsOf(erasure),
    async ({ sessionId: id, events, orderSeq, hiddenAt = null, removedAt = null }) => {
      const sealed = orderSeq !== undefined && ((await ledger.sealedHead(id))?.seq ?? 0) >= orderSeq;
      return { id, events, hiddenAt, sealed, removedAt };
    },
    { concurrency: 8 },
  );
  return { ...summaryOf(erasure, backends.clock.now()), sessions };
}
