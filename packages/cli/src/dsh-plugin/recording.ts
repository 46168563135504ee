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
  /** The event of the latest call under each of the model's ids. */
  readonly #callEvents = new Map<unknown, string>();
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

  /**
   * The id under which to propose a call. Some models use one id in every turn, and the server would take the same
   * command under the same id for a repeat, which a person has allowed already. Each call's event has an id of its own.
   */
  proposalIdOf(callId: string): string {
    return this.#callEvents.get(callId) ?? callId;
  }

  #read(row: JsonObject): void {
    for (const item of this.#reader.push(Buffer.from(`${JSON.stringify(row)}\n`))) {
      if (item.kind !== "event") continue;
      const event = asObject(parseJson(item.json));
      if (event.type === "tool.call") this.#callEvents.set(asObject(event.data).callId, String(event.id));
      this.recorder.record(event as unknown as EventInput);
    }
  }
}
