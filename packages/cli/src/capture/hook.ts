import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdir, readFile, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { messageOf } from "../../../core/src/errors.ts";
import { asObject, asString } from "../../../core/src/json/value.ts";
import { subagentLogs } from "../../../importers/src/files/folder.ts";
import { writeFileAtomically } from "../atomic-file.ts";
import { stopsEverything } from "./delivery.ts";
import { Follower } from "./follower.ts";
import { type FollowFlags, followerOptions, followingFolder } from "./following.ts";
import { logHookProblem } from "./hook-log.ts";
import { expandHome } from "./included.ts";
import { captureLimits } from "./limits.ts";
import { keepHeapSmall } from "./memory.ts";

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
  const limitMs = flags.send ? captureLimits.hookWorkMsMax : (flags.wait ?? captureLimits.hookWaitMsDefault);
  const deadline = AbortSignal.timeout(limitMs);
  const unsent = join(followingFolder(flags, command), "unsent");
  if (flags.send) {
    keepHeapSmall();
    deadline.addEventListener("abort", () => process.exit(0));
    return send(
      flags.send,
      unsent,
      new Follower({ ...followerOptions(flags, command), onProblem: logHookProblem }),
    );
  }
  // Even a hook that waits for nothing else must wait for its input, though not for ever.
  const input = setTimeout(() => process.stdin.destroy(), captureLimits.hookWaitMsDefault);
  const payload = await text(process.stdin).finally(() => clearTimeout(input));
  const { transcript_path, agent_transcript_path } = asObject(JSON.parse(payload.trim()));
  const paths = [transcript_path, agent_transcript_path]
    .flatMap((path) => asString(path) || [])
    .map((path) => resolve(expandHome(path)));
  if (paths.length === 0) throw new Error("The hook's input names no transcript_path.");
  for (const path of paths) {
    await writeFileAtomically(join(unsent, `${randomUUID()}.path`), path, 0o600).catch(logError);
  }
  const args = [...process.execArgv, ...process.argv.slice(1), ...paths.flatMap((path) => ["--send", path])];
  const sender = spawn(process.execPath, args, { detached: true, stdio: "ignore", windowsHide: true });
  await once(sender, "exit", { signal: deadline }).catch(
    (error: unknown) => deadline.aborted || logError(error),
  );
  sender.unref();
}

const logError = (error: unknown): void => logHookProblem(messageOf(error));

/** Sends these transcripts, then those that earlier hooks could not. A note is removed only after its transcript. */
async function send(paths: string[], unsent: string, follower: Follower): Promise<void> {
  const notes = new Map(paths.map((path) => [path, [] as string[]]));
  for (const name of await readdir(unsent).catch(() => [])) {
    // Another hook's sender may have removed it by now.
    const path = name.endsWith(".path") && (await readFile(join(unsent, name), "utf8").catch(() => ""));
    if (path) notes.set(path, [...(notes.get(path) ?? []), join(unsent, name)]);
  }
  for (const [transcript, files] of notes) {
    try {
      for (const path of [transcript, ...(await subagentLogs(transcript))]) await follower.catchUp(path);
    } catch (error) {
      if (stopsEverything(error)) throw error;
      // A session has no transcript before its first prompt, nor after Claude Code has cleaned up.
      if (asObject(error).code !== "ENOENT") {
        logHookProblem(`${transcript}: ${messageOf(error)}`);
        continue;
      }
    }
    await Promise.all(files.map((file) => rm(file, { force: true })));
  }
}
