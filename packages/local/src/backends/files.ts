import { randomUUID } from "node:crypto";
import { link, mkdir, open, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { PutOutcome } from "../../../core/src/ports/outcome.ts";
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

export async function openFileWriter(data: string): Promise<FileWriter> {
  const drafts = join(data, "tmp");
  await mkdir(drafts, { recursive: true });
  await clearAbandoned(drafts);

  async function write(
    place: typeof link,
    path: string,
    content: Content,
    modifiedAt?: number,
  ): Promise<void> {
    const draft = join(drafts, randomUUID());
    try {
      await writeDraft(draft, content, modifiedAt);
      await mkdir(dirname(path), { recursive: true });
      await place(draft, path);
      await syncFolder(dirname(path));
    } finally {
      await rm(draft, { force: true });
    }
  }

  return {
    // Unlike `rename`, `link` refuses a name that is taken.
    create: (path, content, modifiedAt) =>
      write(link, path, content, modifiedAt).then(
        () => "stored",
        (error) => (hasCode(error, "EEXIST") && error.syscall === "link" ? "taken" : Promise.reject(error)),
      ),
    replace: (path, content, modifiedAt) => write(rename, path, content, modifiedAt),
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
  const file = await open(path, "wx", 0o600);
  try {
    await writeFile(file, content);
    if (modifiedAt !== undefined) await file.utimes(new Date(modifiedAt), new Date(modifiedAt));
    await file.sync();
  } finally {
    await file.close();
  }
}

async function syncFolder(path: string): Promise<void> {
  // Windows cannot flush a folder, and NTFS journals its names.
  if (process.platform === "win32") return;
  const folder = await open(path, "r");
  await folder.sync().finally(() => folder.close());
}

async function clearAbandoned(drafts: string): Promise<void> {
  for (const name of await readdir(drafts)) {
    const info = await stat(join(drafts, name)).catch(ifAbsent);
    if (info && Date.now() - info.ctimeMs > localLimits.abandonedUploadMs)
      await rm(join(drafts, name), { force: true });
  }
}
