import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { mkdir, readdir, readFile, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { PutOutcome } from "@trajectory/core/ports";
import { localLimits } from "./limits.ts";

type Content = string | Uint8Array | AsyncIterable<Uint8Array>;

/** Writes files under a data folder so that each appears whole or not at all, and outlasts a power cut. */
export interface FileWriter {
  create(path: string, content: Content, modifiedAt?: number): Promise<PutOutcome>;
  replace(path: string, content: Content, modifiedAt?: number): Promise<void>;
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** For `catch`: undefined if there is no such file. */
export function ifAbsent(error: unknown): undefined {
  if (hasCode(error, "ENOENT", "ENOTDIR", "EISDIR")) return undefined;
  throw error;
}

// Only flushes and large writes wait on another thread. With a hop for every call, a small file took twice as long.
const flush = promisify(fs.fsync);
const writeAside = promisify(fs.writeFile);

export async function openFileWriter(data: string): Promise<FileWriter> {
  const drafts = join(data, "tmp");
  await mkdir(drafts, { recursive: true });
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
      fs.mkdirSync(dirname(path), { recursive: true });
      place(draft, path);
      await syncFolder(dirname(path));
    } finally {
      // Not `rmSync`, which on Windows in some releases of Node 24 skips a path that is not ASCII.
      if (fs.existsSync(draft)) fs.unlinkSync(draft);
    }
  }

  return {
    // Unlike `rename`, `link` refuses a name that is taken.
    create: (path, content, modifiedAt) =>
      write(fs.linkSync, path, content, modifiedAt).then(
        () => "stored",
        (error) => (hasCode(error, "EEXIST") && error.syscall === "link" ? "taken" : Promise.reject(error)),
      ),
    replace: (path, content, modifiedAt) => write(fs.renameSync, path, content, modifiedAt),
  };
}

/** Reads the file, which the first process to ask for it makes. */
export async function readOrCreate(writer: FileWriter, path: string, make: () => Content): Promise<Buffer> {
  const existing = await readFile(path).catch(ifAbsent);
  if (existing) return existing;
  await writer.create(path, make());
  return readFile(path);
}

async function writeDraft(path: string, content: Content, modifiedAt?: number): Promise<void> {
  const file = fs.openSync(path, "wx", 0o600);
  try {
    for await (const part of typeof content === "string" || content instanceof Uint8Array
      ? [content]
      : content) {
      if (part.length > localLimits.smallWriteBytesMax) await writeAside(file, part);
      else fs.writeFileSync(file, part);
    }
    if (modifiedAt !== undefined) fs.futimesSync(file, new Date(modifiedAt), new Date(modifiedAt));
    await flush(file);
  } finally {
    fs.closeSync(file);
  }
}

async function syncFolder(path: string): Promise<void> {
  // Windows cannot flush a folder, and NTFS journals its names.
  if (process.platform === "win32") return;
  const folder = fs.openSync(path, "r");
  await flush(folder).finally(() => fs.closeSync(folder));
}

async function clearAbandoned(drafts: string): Promise<void> {
  for (const name of await readdir(drafts)) {
    const info = await stat(join(drafts, name)).catch(ifAbsent);
    if (info && Date.now() - info.ctimeMs > localLimits.abandonedUploadMs)
      await rm(join(drafts, name), { force: true });
  }
}
