import { type FileHandle, open, stat } from "node:fs/promises";
import { basename } from "node:path";
import { isKind, messageOf } from "@trajectory/core";
import type { Item } from "@trajectory/importers";
import { Copies, chunkBytes, digest, LogReader } from "@trajectory/importers";
import { isFromProxy } from "@trajectory/sdk/internal";
import { LRUCache } from "lru-cache";
import type { Cursor, Cursors } from "./cursors.ts";
import { Delivery, type Destination } from "./delivery.ts";
import { isIncluded } from "./included.ts";

/** How much of the end of what was sent is hashed, to notice that a file was rewritten. */
const fingerprintBytes = 512;
/** The cursor is saved this often within a long backlog, which bounds what an outage causes to be sent twice. */
const cursorStepBytes = 8 * 1024 * 1024;
/** Files whose readers are kept in memory. Any other is parsed again from its start, but not sent again. */
const openReadersMax = 32;

export interface FollowerOptions {
  destination: Destination;
  cursors: Cursors;
  /** Real paths. Without them everything is sent. */
  include?: string[];
  onSent?: (sessionId: string, added: number) => void;
  onProblem: (message: string) => void;
}

/** A file that is being read, and how far. */
interface Reading {
  reader: LogReader;
  cursor: Cursor;
  /** Whether the session began in an included folder, once its log has said. */
  included?: boolean;
}

async function fingerprint(file: FileHandle, bytes: number): Promise<string> {
  const length = Math.min(bytes, fingerprintBytes);
  const { buffer } = await file.read(Buffer.alloc(length), 0, length, bytes - length);
  return digest(buffer.toString("latin1"));
}

/** Sends what growing logs have gained. An unfinished line waits for its end. */
export class Follower {
  readonly #copies = new Copies();
  readonly #readings = new LRUCache<string, Reading>({ max: openReadersMax });
  /** The size and modification time of each file when it was last sent, to skip files that have not changed. */
  readonly #settled = new Map<string, string>();
  /** The last answer of `isIncluded`, since row after row names the same folder. */
  #place: { cwd: string | undefined; included: boolean } | undefined;

  constructor(private readonly options: FollowerOptions) {}

  /** Throws if the file should be tried again later. Its cursor never passes what the server has. */
  async catchUp(path: string): Promise<void> {
    const { size, mtimeMs } = await stat(path);
    const version = `${size} ${mtimeMs}`;
    if (this.#settled.get(path) === version) return;
    const file = await open(path);
    try {
      await this.#follow(path, file, size);
    } catch (error) {
      // Trying again cannot help a file that is no log, or whose session was purged or is full.
      if (!isKind(error, "invalid", "gone", "too_large") || isFromProxy(error)) throw error;
      this.options.onProblem(`${path}: ${error.message}`);
    } finally {
      await file.close();
    }
    this.#settled.set(path, version);
  }

  async #follow(path: string, file: FileHandle, size: number): Promise<void> {
    const holds = async (cursor: Cursor): Promise<boolean> =>
      cursor.bytes <= size && cursor.fingerprint === (await fingerprint(file, cursor.bytes));
    let reading = this.#readings.get(path);
    // The reader is put back only once all that it read has been sent, so a failure starts from the cursor.
    this.#readings.delete(path);
    if (!reading || !(await holds(reading.cursor))) {
      const saved = await this.options.cursors.read(path);
      const sent = saved && (await holds(saved)) ? saved : undefined;
      if (sent?.bytes === size) return;
      const reader = new LogReader({ fileName: basename(path), ...(await this.#copies.contextOf(path)) });
      reading = { reader, cursor: { line: sent?.line ?? 0, bytes: 0, fingerprint: "" } };
    }
    await this.#send(path, file, reading);
    if (reading.included) this.#readings.set(path, reading);
  }

  async #send(path: string, file: FileHandle, reading: Reading): Promise<void> {
    const { destination, cursors, onSent, onProblem } = this.options;
    const delivery = new Delivery(destination, ({ line, message }) =>
      onProblem(`${path}: line ${line} ${message}`),
    );
    const sentLine = reading.cursor.line;
    let { line, bytes } = reading.cursor;
    const commit = async (): Promise<void> => {
      await delivery.flush();
      for (const { error } of delivery.sessions.values()) if (error) throw error;
      reading.cursor = { line, bytes, fingerprint: await fingerprint(file, bytes) };
      await cursors.write(path, reading.cursor).catch((error: unknown) => onProblem(messageOf(error)));
    };

    this.#place = undefined;
    for await (const chunk of file.createReadStream({
      start: bytes,
      highWaterMark: chunkBytes,
      autoClose: false,
    })) {
      for (const item of reading.reader.push(chunk)) {
        const wanted = this.#wants(item, reading);
        if (reading.included === false) return;
        line = Math.max(line, item.line);
        if (wanted && (item.line > sentLine || item.kind === "lookup")) await delivery.take(item);
      }
      bytes += chunk.length;
      if (line > sentLine && bytes - reading.cursor.bytes >= cursorStepBytes) await commit();
    }
    if (reading.included) await commit();
    for (const [sessionId, { added }] of delivery.sessions) if (added > 0) onSent?.(sessionId, added);
  }

  /** A session that began outside the included folders is never sent. One that leaves them is paused meanwhile. */
  #wants(item: Item, reading: Reading): boolean {
    const { include } = this.options;
    if (item.kind !== "event") return item.kind === "damage" || !include;
    if (!this.#place || this.#place.cwd !== item.cwd) {
      this.#place = { cwd: item.cwd, included: !include || isIncluded(include, item.cwd) };
    }
    reading.included ??= this.#place.included;
    return this.#place.included;
  }
}
