import { spawn } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { asObject, asString, messageOf, minuteMs, secondMs } from "@trajectory/core";
import type { Command } from "commander";
import { reportUnguarded } from "../guard/unguarded.ts";
import { Follower } from "./follower.ts";
import { type FollowFlags, followerOptions, followingFolder } from "./following.ts";
import { logHookProblem } from "./hook-log.ts";
import { expandHome } from "./included.ts";
import { keepHeapSmall } from "./memory.ts";
import { noteUnsent, sendUnsent } from "./unsent.ts";

/** How long the agent is kept waiting, unless `--wait` says otherwise. */
const waitMsDefault = 2 * secondMs;
/** The sending process gives up after this long, and leaves the rest to a later hook. */
const sendingMsMax = 15 * minuteMs;

export interface HookFlags extends FollowFlags {
  wait?: number;
  /** Set in the process that does the sending. */
  send?: string[];
}

/**
 * The sending is done by a process of its own, which outlives the agent if it must. The hook waits a
 * moment for it, since a CI job ends its processes when the agent is done.
 */
export async function runHook(flags: HookFlags, command: Command): Promise<void> {
  const limitMs = flags.send ? sendingMsMax : (flags.wait ?? waitMsDefault);
  const deadline = AbortSignal.timeout(limitMs);
  const unsent = join(followingFolder(flags, command), "unsent");
  if (flags.send) {
    keepHeapSmall();
    deadline.addEventListener("abort", () => process.exit(0));
    const options = followerOptions(flags, command);
    await sendUnsent(unsent, flags.send, new Follower({ ...options, onProblem: logHookProblem }));
    return reportUnguarded(options.destination.client);
  }
  // Standard input is awaited even with `--wait 0s`, but not for ever, in case the agent never closes it.
  const input = setTimeout(() => process.stdin.destroy(), waitMsDefault);
  const payload = await text(process.stdin).finally(() => clearTimeout(input));
  const { transcript_path, agent_transcript_path } = asObject(JSON.parse(payload.trim()));
  const paths = [transcript_path, agent_transcript_path]
    .flatMap((path) => asString(path) || [])
    .map((path) => resolve(expandHome(path)));
  if (paths.length === 0) throw new Error("The hook's input names no transcript_path.");
  for (const path of paths) await noteUnsent(unsent, path).catch(logError);
  const args = [...process.execArgv, ...process.argv.slice(1), ...paths.flatMap((path) => ["--send", path])];
  const sender = spawn(process.execPath, args, { detached: true, stdio: "ignore", windowsHide: true });
  await once(sender, "exit", { signal: deadline }).catch(
    (error: unknown) => deadline.aborted || logError(error),
  );
  sender.unref();
}

const logError = (error: unknown): void => logHookProblem(messageOf(error));
