import type { Backends } from "../../ports/backends.ts";
import { Documents } from "../../ports/documents.ts";

/** How far the lifecycle job has got with rows that were written before there were cards and roll-ups. */
export interface BackfillProgress {
  partition?: string;
  after?: string;
  done?: boolean;
}

export const backfillKey = { partition: "backfill", sort: "progress" };

export const backfillProgress = (backends: Backends): Documents<BackfillProgress> =>
  new Documents({ ...backends, store: backends.catalog });

/** Until then cards and roll-ups may leave sessions out, so lists and statistics do without them. */
export async function isBackfilled(backends: Backends): Promise<boolean> {
  return (await backfillProgress(backends).get(backfillKey))?.done === true;
}
