import { join } from "node:path";
import { TrajectoryError } from "@trajectory/core";
import { ClassicLevel } from "classic-level";
import { hasCode } from "./files.ts";

/**
 * Locks the data folder, and returns the function that unlocks it. Node has no file locks, but an open LevelDB holds
 * one, which the system releases however the process ends. The tables' own lock lapses while they are reopened.
 */
export async function lockFolder(data: string): Promise<() => Promise<void>> {
  const level = new ClassicLevel(join(data, "lock"));
  try {
    await level.open();
  } catch (error) {
    if (!(error instanceof Error && hasCode(error.cause, "LEVEL_LOCKED"))) throw error;
    const message = `The data folder ${data} is in use by another Trajectory server; stop that one, or pass another --data.`;
    throw new TrajectoryError("conflict", "data_folder_locked", message);
  }
  return () => level.close();
}
