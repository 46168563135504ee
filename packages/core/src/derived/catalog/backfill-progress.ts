import type { Backends } from "../../ports/backends.ts";
import { Documents, versioned } from "../../ports/documents.ts";

/** How far the lifecycle job has got with rows that were written before there was a scope index or roll-ups. */
export interface BackfillProgress {
  partition?: string;
  after?: string;
  done?: boolean;
}

export const backfillKey = { partition: "backfill", sort: "progress" };

const format = versioned<BackfillProgress>("The backfill's progress", 1);

export const backfillProgress = (backends: Backends): Documents<BackfillProgress> =>
  new Documents({ ...backends, store: backends.catalog, format });

/** Until the backfill is done, the scope index and the roll-ups may leave sessions out, so they are not used. */
export async function isBackfilled(backends: Backends): Promise<boolean> {
  return (await backfillProgress(backends).get(backfillKey))?.done === true;
}
