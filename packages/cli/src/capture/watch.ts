import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { secondMs } from "@trajectory/core";
import { backoffMs } from "@trajectory/sdk/internal";
import type { Command } from "commander";
import { agentsWithLogs, logFolders } from "../agent-homes.ts";
import { reportUnguarded } from "../guard/unguarded.ts";
import { print, printJson, wantsJson, warn } from "../terminal/output.ts";
import { UsageError } from "../usage.ts";
import { Follower } from "./follower.ts";
import { type FollowFlags, followerOptions } from "./following.ts";
import { keepHeapSmall } from "./memory.ts";
import { Scanner } from "./scanner.ts";

export const scanPauseMsMin = secondMs;
const scanPauseMsMax = 5 * secondMs;

/** Polls, because change notifications are lost on network drives, in containers and past the system's limits. */
export async function runWatch(flags: FollowFlags & { once?: boolean }, command: Command): Promise<void> {
  keepHeapSmall();
  const options = followerOptions(flags, command);
  const missing = options.include?.find((folder) => !existsSync(folder));
  if (missing) throw new UsageError(`--include names ${missing}, which does not exist.`);
  const follower = new Follower({
    ...options,
    onProblem: warn,
    onSent: (sessionId, added) =>
      wantsJson(command) ? printJson({ sessionId, added }, 0) : print(`${sessionId}: ${added} added`),
  });
  const folders = agentsWithLogs.flatMap(logFolders);
  if (!flags.once) warn(`Watching ${folders.join(", ")} for work under ${options.include?.join(", ")}.`);

  const scanner = new Scanner(follower, folders);
  let reported = new Set<string>();
  for (let failedScans = 0; ; ) {
    const startedAt = performance.now();
    const { faults, refusals } = await scanner.scan();
    if (faults.size === 0) await reportUnguarded(options.destination.client);
    if (flags.once) {
      for (const problem of [...refusals, ...faults]) warn(`error: ${problem}`);
      if (refusals.length + faults.size > 0) process.exitCode = 1;
      return;
    }
    for (const refusal of refusals) warn(`${refusal} It is set aside, and tried again later.`);
    for (const fault of faults) if (!reported.has(fault)) warn(`${fault} Trying again.`);
    reported = faults;
    failedScans = faults.size > 0 ? failedScans + 1 : 0;
    // The pause grows with the scan, so that a machine with very many logs is not kept busy scanning them.
    const restMs = Math.max((performance.now() - startedAt) * 10, backoffMs(failedScans));
    await setTimeout(Math.min(Math.max(restMs, scanPauseMsMin), scanPauseMsMax));
  }
}
