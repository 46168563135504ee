import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { visible } from "@trajectory/core";
import { stateFolder } from "../state-folder.ts";
import { captureLimits } from "./limits.ts";

/** What a hook prints reaches the agent, so it tells its problems here. */
export function logHookProblem(message: string): void {
  try {
    const path = join(stateFolder(), "hook.log");
    mkdirSync(stateFolder(), { recursive: true });
    const bytes = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    if (bytes > captureLimits.hookLogBytesMax) renameSync(path, `${path}.1`);
    appendFileSync(path, `${new Date().toISOString()} ${visible(message.trim())}\n`, { mode: 0o600 });
  } catch {
    // There is nowhere left to say it, and the agent must not hear.
  }
}
