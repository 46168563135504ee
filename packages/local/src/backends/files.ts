import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { readdir, readFile, rm, stat, unlink } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { hourMs } from "@trajectory/core";
import type { PutOutcome } from "@trajectory/core/ports";
import { LRUCache } from "lru-cache";

type Content = string | Uint8Array | AsyncIterable<Uint8Array>;

/** A draft this old belongs to a process that died. */
const abandonedDraftMs = hourMs;
/** Up to this size, bytes are written on the main thread, which takes less time than waking another. */
const smallWriteBytesMax = 256 * 1024;
/** A folder that is forgotten is only flushed once more. */
const flushedFoldersMax = 10_000;

/** Writes files under a data folder so that each appears whole or not at all, and outlasts a power cut. */
export interface FileWriter {
  readonly data: string;
  create(path: string, content: Content, modifiedAt?: number): Promise<PutOutcome>;
  replace(path: string, content: Content, modifiedAt?: number): Promise<void>;
  /** Removes a file, or a folder with all that is in it, for good. */
  remove(path: string, options?: { recursive: boolean }): Promise<void>;
  /**
   * Resolves once the names in a folder are on disk. A file can be seen before its name is, so a reader waits for
   * this before it acts on what it found.
   */
  flushed(folder: string): Promise<void>;
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** For `catch`: undefined if there is no such file. */
export function ifAbsent(error: unknown): undefined {
  if (hasCode(error, "ENOENT", "ENOTDIR", "EISDIR")) return undefined;
  throw error;
}

// Only flushes and large writes go to the thread pool. Sending every call there doubles the time of a small file.
const flush = promisify(fs.fsync);
const writeInPool = promisify(fs.writeFile);

/** Makes the data folder if need be. */
export async function openFileWriter(dataPath: string): Promise<FileWriter> {
  const data = resolve(dataPath);
  const drafts = join(data, "tmp");
  /** The folders that this process has flushed since it last changed them. An earlier one may have died before it did. */
  const flushes = new LRUCache<string, Promise<void>>({ max: flushedFoldersMax });

  function flushOnce(folder: string): Promise<void> {
    const flushing =
      flushes.get(folder) ??
      flushFolder(folder).catch((error: unknown) => {
        flushes.delete(folder);
        return ifAbsent(error);
      });
    flushes.set(folder, flushing);
    return flushing;
  }

  async function flushed(folder: string): Promise<void> {
    const path = resolve(folder);
    await Promise.all([flushOnce(path), path.length > data.length && flushed(dirname(path))]);
  }

  function flushChange(path: string): Promise<void> {
    flushes.delete(dirname(resolve(path)));
    return flushed(dirname(path));
  }

  /** Returns the folders that it made. Their names are not flushed yet. */
  function makeFolder(folder: string): string[] {
    const made: string[] = [];
    for (let path = resolve(folder); !fs.existsSync(path); path = dirname(path)) made.unshift(path);
    // One at a time, because a recursive `mkdir` reports a read-only disk as a missing folder.
    for (const path of made) {
      flushes.delete(dirname(path));
      try {
        fs.mkdirSync(path, { mode: 0o700 });
      } catch (error) {
        // Servers that share a data folder can race.
        if (!hasCode(error, "EEXIST")) throw error;
      }
    }
    return made;
  }

  await Promise.all(makeFolder(drafts).map(flushChange));
  await clearAbandoned(drafts);

  async function write(
    place: typeof fs.linkSync,
    path: string,
    content: Content,
    modifiedAt?: number,
  ): Promise<void> {
    const draft = join(drafts, randomUUID());
    try {
      await writeDraft(draft, content, modifiedAt);
      makeFolder(dirname(path));
      try {
        place(draft, path);
      } finally {
        // Also when the name is taken: the caller will rely on a file whose own writer may not have flushed it yet.
        await flushChange(path);
      }
    } finally {
      // `rmSync` would skip a path that is not ASCII, on Windows in some releases of Node 24.
      if (fs.existsSync(draft)) fs.unlinkSync(draft);
    }
  }

  return {
    data,
    flushed,
    async remove(path, options) {
      await (options?.recursive ? rm(path, options) : unlink(path)).catch(ifAbsent);
      await flushChange(path);
    },
    // Unlike `rename`, `link` refuses a name that is taken.
    create: (path, content, modifiedAt) =>
      write(fs.linkSync, path, content, modifiedAt).then(
        () => "stored",
        (error) => (hasCode(error, "EEXIST") && error.syscall === "link" ? "taken" : Promise.reject(error)),
      ),
    replace: (path, content, modifiedAt) => write(fs.renameSync, path, content, modifiedAt),
  };
}

/** Reads a file, and creates it first if it is missing. Processes that race all get the same content. */
export async function readOrCreate(writer: FileWriter, path: string, make: () => Content): Promise<Buffer> {
  if (!fs.existsSync(path)) await writer.create(path, make());
  await writer.flushed(dirname(path));
  return readFile(path);
}

async function writeDraft(path: string, content: Content, modifiedAt?: number): Promise<void> {
  const file = fs.openSync(path, "wx", 0o600);
  try {
    for await (const part of typeof content === "string" || content instanceof Uint8Array
      ? [content]
      : content) {
      if (part.length > smallWriteBytesMax) await writeInPool(file, part);
      else fs.writeFileSync(file, part);
    }
    if (modifiedAt !== undefined) fs.futimesSync(file, new Date(modifiedAt), new Date(modifiedAt));
    await flush(file);
  } finally {
    fs.closeSync(file);
  }
}

export async function flushFolder(path: string): Promise<void> {
  // Windows cannot flush a folder, and NTFS journals its names.
  if (process.platform === "win32") return;
  const folder = fs.openSync(path, "r");
  await flush(folder).finally(() => fs.closeSync(folder));
}

async function clearAbandoned(drafts: string): Promise<void> {
  for (const name of await readdir(drafts)) {
    const info = await stat(join(drafts, name)).catch(ifAbsent);
    if (info && Date.now() - info.ctimeMs > abandonedDraftMs) await rm(join(drafts, name), { force: true });
  }
}
