import { asObject, type JsonObject, parseJson } from "@trajectory/core";
import { LogReader } from "@trajectory/importers";
import type { DSHClient, EventInput, Recorder, RecorderOptions } from "@trajectory/sdk";
import type { HarnessSession } from "./harness.ts";

/**
 * Records one live session. Its rows go through the reader of the harness's log files, so each event has the id and the
 * data that `import` and `watch` would give it, and the server keeps one of each.
 */
export class Recording {
  readonly sessionId: string;
  readonly recorder: Recorder;
  readonly #reader = new LogReader({ fileName: "session.jsonl" });
  #nextSeq = 0;

  constructor(client: DSHClient, sessionId: string, session: HarnessSession, options: RecorderOptions) {
    this.sessionId = sessionId;
    this.recorder = client.recorder(sessionId, options);
    this.#read({ type: "session", ...session.header });
    // The harness announces no row that a session starts with, as after a resume.
    for (const row of session.events) this.add(row);
  }

  add(row: JsonObject): void {
    if (Number(row.seq) < this.#nextSeq) return;
    this.#nextSeq = Number(row.seq) + 1;
    this.#read(row);
  }

  #read(row: JsonObject): void {
    for (const item of this.#reader.push(Buffer.from(`${JSON.stringify(row)}\n`))) {
      if (item.kind === "event")
        this.recorder.record(asObject(parseJson(item.json)) as unknown as EventInput);
    }
  }
}
