import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { Copies } from "../claude-code/copies.ts";
import type { Context, Item } from "../format.ts";
import { LogReader } from "../log-reader.ts";
import { findLogs, subagentLogs } from "./folder.ts";
import { zippedLogs } from "./zip.ts";

/** How much of a file is read at once. */
export const chunkBytes = 256 * 1024;

export interface InputFile {
  path: string;
  bytes: number;
  /** The user named this file itself, and not a folder that holds it. */
  named: boolean;
  subagent: boolean;
  /** Why the file cannot be read. */
  error?: unknown;
}

/** One log: a file, or an entry of an archive. Reading it throws if it is no log at all. */
export interface Source {
  name: string;
  named: boolean;
  items(): AsyncIterable<Item>;
}

/** The files that `paths` stand for, each once. A Claude Code transcript's subagents are included. */
export async function listInputs(paths: string[]): Promise<InputFile[]> {
  const files = new Map<string, InputFile>();
  async function add(path: string, named: boolean, subagent: boolean, listingError?: unknown): Promise<void> {
    if (files.has(resolve(path))) return;
    const file: InputFile = { path, named, subagent, bytes: 0, error: listingError };
    const stats = await stat(path).catch((error: unknown) => {
      file.error = error;
    });
    if (stats?.isDirectory() && !file.error) {
      for await (const found of findLogs(path)) await add(found.path, false, false, found.error);
      return;
    }
    files.set(resolve(path), { ...file, bytes: stats?.size ?? 0 });
    for (const child of await subagentLogs(path)) await add(child, false, true);
  }
  for (const path of paths) await add(path, true, false);
  return [...files.values()];
}

export class Sources {
  readonly #copies = new Copies();

  constructor(
    /** The session to record into. Subagents get sessions named after it. */
    private readonly session?: string,
    private readonly onRead: (bytes: number) => void = () => {},
  ) {}

  async *in({ path, named, subagent, error }: InputFile): AsyncGenerator<Source> {
    if (error) throw error;
    if (!/\.zip$/i.test(path)) {
      yield { name: path, named, items: () => this.#readFile(path, subagent) };
      return;
    }
    for await (const log of zippedLogs(path)) {
      const context = this.#context(log.name, log.name.split("/").includes("subagents"));
      const stream = await log.open();
      yield { name: `${path}/${log.name}`, named: false, items: () => read(stream, context) };
      this.onRead(log.packedBytes);
    }
  }

  async *#readFile(path: string, subagent: boolean): AsyncGenerator<Item> {
    const context = { ...this.#context(path, subagent), ...(await this.#copies.contextOf(path)) };
    const stream = createReadStream(path, { highWaterMark: chunkBytes });
    let reported = 0;
    for await (const item of read(stream, context)) {
      this.onRead(stream.bytesRead - reported);
      reported = stream.bytesRead;
      yield item;
    }
  }

  #context(path: string, subagent: boolean): Context {
    return { fileName: basename(path), [subagent ? "rootSession" : "session"]: this.session };
  }
}

async function* read(stream: Readable, context: Context): AsyncGenerator<Item> {
  const reader = new LogReader(context);
  // `pipeline` destroys its last stream with the error of either, so the loop below sees both.
  const chunks = /\.gz$/i.test(context.fileName) ? pipeline(stream, createGunzip(), () => {}) : stream;
  for await (const chunk of chunks) yield* reader.push(chunk);
  yield* reader.end();
}
