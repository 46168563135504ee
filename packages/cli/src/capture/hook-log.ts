import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { visible } from "@trajectory/core";
import { stateFolder } from "../state-folder.ts";

/** A longer log is renamed to hook.log.1, which replaces the one before. */
const logBytesMax = 1024 * 1024;

export const hookLogPath = (): string => join(stateFolder(), "hook.log");

/** Writes a problem to hook.log, because whatever a hook prints would be shown to the agent. */
export function logHookProblem(message: string): void {
  try {
    const path = hookLogPath();
    mkdirSync(stateFolder(), { recursive: true });
    const bytes = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    if (bytes > logBytesMax) renameSync(path, `${path}.1`);
    appendFileSync(path, `${new Date().toISOString()} ${visible(message.trim())}\n`, { mode: 0o600 });
  } catch {
    // A log that cannot be written is ignored: printing the error would show it to the agent.
  }
}
