/// <reference path="./dynalite.d.ts" />
import { join } from "node:path";
import { TrajectoryError } from "@trajectory/core";
import dynaliteDb from "dynalite/db/index.js";
import { hasCode } from "./files.ts";

/** Node has no file locks, but an open LevelDB holds one, and the system lifts it however the process ends. */
export async function lockFolder(data: string): Promise<() => Promise<void>> {
  const { db } = dynaliteDb.create({ path: join(data, "lock") });
  try {
    await db.open();
  } catch (error) {
    if (!(error instanceof Error && hasCode(error.cause, "LEVEL_LOCKED"))) throw error;
    const message = `The data folder ${data} is in use by another Trajectory server; stop that one, or pass another --data.`;
    throw new TrajectoryError("conflict", "data_folder_locked", message);
  }
  return () => db.close();
}
