import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { Cursors, Follower, scanPauseMsMin } from "@trajectory/cli/capture";
import { minuteMs, secondMs } from "@trajectory/core";
import type { DSHClient, EventInput } from "@trajectory/sdk";
import { lingerMsDefault } from "@trajectory/sdk/internal";
import { type CorpusEvent, timeOf } from "../corpus.ts";

/** The events that a client sends together, and how long after its session's start. */
export interface Batch {
  atMs: number;
  events: CorpusEvent[];
}

/** One way in which events reach the service. Time is simulated, so its timer is worked out and not waited for. */
export interface Client {
  batches(session: readonly CorpusEvent[]): Batch[];
  /** Starts the real client for one session, and returns the function that has it send a batch. */
  open(client: DSHClient, sessionId: string, folder: string): (events: CorpusEvent[]) => Promise<void>;
}

/** `sendAt` says when a batch goes, given the time of its first event. It takes every event that comes until then. */
function atRecordedPace(session: readonly CorpusEvent[], sendAt: (firstMs: number) => number): Batch[] {
  const batches: Batch[] = [];
  for (const event of session) {
    const atMs = timeOf(event) - timeOf(session[0]);
    const open = batches.at(-1);
    if (open && atMs < open.atMs) open.events.push(event);
    else batches.push({ atMs: sendAt(atMs), events: [event] });
  }
  return batches;
}

/** The SDK's recorder, which sends `lingerMs` after the first event that it holds. */
export const recorder = (lingerMs = lingerMsDefault): Client => ({
  batches: (session) => atRecordedPace(session, (firstMs) => firstMs + lingerMs),
  open(client, sessionId) {
    const recording = client.recorder(sessionId, { lingerMs: minuteMs });
    return async (events) => {
      for (const event of events) recording.record(event as EventInput);
      if (!(await recording.flush())) throw new Error(`The recorder of ${sessionId} did not deliver.`);
    };
  },
});

/** `trajectory watch`, which sends what a log file has gained at each scan. */
export const watch: Client = {
  batches: (session) =>
    atRecordedPace(session, (firstMs) => (Math.floor(firstMs / scanPauseMsMin) + 1) * scanPauseMsMin),
  open(client, sessionId, folder) {
    const file = join(folder, `${sessionId}.jsonl`);
    const onProblem = (problem: string): never => {
      throw new Error(problem);
    };
    const follower = new Follower({ destination: { client }, cursors: new Cursors(folder), onProblem });
    return async (events) => {
      await appendFile(file, events.map((event) => `${JSON.stringify({ ...event, sessionId })}\n`).join(""));
      await follower.catchUp(file);
    };
  },
};

/** An agent that makes an event every two seconds, and sends a fixed number at a time. */
export const fixedBatches = (size: number): Client => ({
  ...recorder(),
  batches: (session) =>
    Array.from({ length: Math.ceil(session.length / size) }, (_, n) => ({
      atMs: n * size * 2 * secondMs,
      events: session.slice(n * size, (n + 1) * size),
    })),
});
