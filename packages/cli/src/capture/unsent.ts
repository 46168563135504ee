/**
 * The transcripts that hooks have yet to send, as notes in a folder that each hold a path. A `.path` note is
 * for the next hook. A `.refused` note waits longer, and shows that the refusal has been logged.
 */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { asObject, messageOf } from "@trajectory/core";
import { digest, subagentLogs } from "@trajectory/importers";
import { writeFileAtomically } from "../atomic-file.ts";
import { isRefusal, refusedPauseMs, stopsEverything } from "./delivery.ts";
import type { Follower } from "./follower.ts";
import { logHookProblem } from "./hook-log.ts";

export function noteUnsent(folder: string, transcript: string): Promise<void> {
  return writeFileAtomically(join(folder, `${randomUUID()}.path`), transcript, 0o600);
}

/** Sends these transcripts, then those that earlier hooks could not. A note is removed only after its transcript. */
export async function sendUnsent(folder: string, transcripts: string[], follower: Follower): Promise<void> {
  for (const [transcript, notes] of await dueNotes(folder, transcripts)) {
    const refusedNote = join(folder, `${digest(transcript)}.refused`);
    try {
      const refusal = await sendTranscript(transcript, follower);
      if (refusal) {
        if (!existsSync(refusedNote)) logHookProblem(`${refusal} It is set aside, and tried again later.`);
        await writeFileAtomically(refusedNote, transcript, 0o600);
      } else await rm(refusedNote, { force: true });
      for (const note of notes) if (note !== refusedNote) await rm(note, { force: true });
    } catch (error) {
      if (stopsEverything(error)) throw error;
      logHookProblem(`${transcript}: ${messageOf(error)}`);
    }
  }
}

/** Each transcript that is to be tried now, with its notes. */
async function dueNotes(folder: string, transcripts: string[]): Promise<Map<string, string[]>> {
  const notes = new Map<string, string[]>(transcripts.map((transcript) => [transcript, []]));
  for (const name of await readdir(folder).catch(() => [])) {
    const note = join(folder, name);
    // Another hook's sender may have removed it by now.
    const transcript = await readIfDue(note).catch(() => undefined);
    if (transcript) notes.set(transcript, [...(notes.get(transcript) ?? []), note]);
  }
  return notes;
}

async function readIfDue(note: string): Promise<string | undefined> {
  const due = note.endsWith(".refused")
    ? Date.now() - (await stat(note)).mtimeMs >= refusedPauseMs
    : note.endsWith(".path");
  return due ? readFile(note, "utf8") : undefined;
}

/** Sends a transcript and its subagents. Returns the first refusal, which holds up none of the others. */
async function sendTranscript(transcript: string, follower: Follower): Promise<string | undefined> {
  let refusal: string | undefined;
  for (const path of [transcript, ...(await subagentLogs(transcript))]) {
    try {
      await follower.catchUp(path);
    } catch (error) {
      if (isRefusal(error)) refusal ??= `${path}: ${messageOf(error)}`;
      // A session has no transcript before its first prompt, nor after Claude Code has cleaned up.
      else if (asObject(error).code !== "ENOENT") throw error;
    }
  }
  return refusal;
}
