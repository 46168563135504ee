import { limits, messageOf, TrajectoryError } from "@trajectory/core";
import { batchBytesMax } from "../batches.ts";
import type { Chunk, Destination, Report } from "./chunk.ts";
import { fileOpenMsMax, type OpenFile, type Spool } from "./spool.ts";

/** The newest chunk, to which events are still being added. */
interface Tail {
  chunk: OpenFile;
  inMemory: boolean;
  events: number;
  bytes: number;
  openedAt: number;
}

/** A session's events that the server does not have yet, oldest first: on disk if possible, else in memory. */
export class Backlog {
  readonly chunks: Chunk[] = [];
  /** How many chunks the server has answered for. */
  deliveredChunks = 0;
  #tail: Tail | undefined;
  #memoryBytes = 0;
  #spoolFailing = false;

  constructor(
    private readonly destination: Destination,
    private readonly spool: Spool | undefined,
    private readonly memoryBytesMax: number,
    private readonly report: Report,
  ) {}

  /** Returns false when there is no room for the lines. `force` ignores the bound, for the note that says so. */
  push(lines: string[], force: boolean): boolean {
    const text = `${lines.join("\n")}\n`;
    const bytes = Buffer.byteLength(text);
    if (this.#tail && !hasRoom(this.#tail, lines.length, bytes)) this.closeTail();
    if (this.spool && !this.#tail?.inMemory && this.#toDisk(this.spool, text, lines.length, bytes))
      return true;
    if (!force && this.#memoryBytes + bytes > this.memoryBytesMax) return false;
    write(this.#tail ?? this.#start(this.#memoryChunk(), true), text, lines.length, bytes);
    return true;
  }

  /** The oldest chunk, which nothing is added to from now on. */
  first(): Chunk | undefined {
    if (this.chunks[0] === this.#tail?.chunk) this.closeTail();
    return this.chunks[0];
  }

  /** Whether all that waits is one chunk that still has room. */
  get isFilling(): boolean {
    return this.#tail !== undefined && this.chunks.length === 1;
  }

  /** Whether any event waits in memory, where it cannot outlive the process. */
  get holdsMemory(): boolean {
    return this.#memoryBytes > 0;
  }

  shift(): void {
    this.chunks.shift();
    this.deliveredChunks++;
  }

  closeTail(): void {
    const tail = this.#tail;
    this.#tail = undefined;
    tail?.chunk.close();
  }

  #toDisk(spool: Spool, text: string, events: number, bytes: number): boolean {
    try {
      write(this.#tail ?? this.#start(spool.open(), false), text, events, bytes);
      this.#spoolFailing = false;
      return true;
    } catch (cause) {
      // The file may end in half a line now, so nothing more goes into it.
      this.closeTail();
      const message = `Cannot write the spool, so events wait in memory: ${messageOf(cause)}`;
      const isNews = !this.#spoolFailing;
      this.#spoolFailing = true;
      if (isNews) this.report(new TrajectoryError("unavailable", "spool_failed", message, {}, { cause }));
      return false;
    }
  }

  #start(chunk: OpenFile, inMemory: boolean): Tail {
    this.chunks.push(chunk);
    this.#tail = { chunk, inMemory, events: 0, bytes: 0, openedAt: Date.now() };
    return this.#tail;
  }

  #memoryChunk(): OpenFile {
    let held = "";
    return {
      write: (text) => {
        held += text;
        this.#memoryBytes += Buffer.byteLength(text);
      },
      close: () => undefined,
      read: () => ({ destination: this.destination, lines: held.split("\n").slice(0, -1) }),
      remove: () => {
        this.#memoryBytes -= Buffer.byteLength(held);
      },
    };
  }
}

function hasRoom(tail: Tail, events: number, bytes: number): boolean {
  return (
    tail.events + events <= limits.requestEventsMax &&
    tail.bytes + bytes <= batchBytesMax &&
    Date.now() - tail.openedAt < fileOpenMsMax
  );
}

function write(tail: Tail, text: string, events: number, bytes: number): void {
  tail.chunk.write(text);
  tail.events += events;
  tail.bytes += bytes;
}
