import * as fs from "node:fs";
import { type FileHandle, open, readdir, rm, stat, unlink } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { TrajectoryError } from "@trajectory/core";
import type { ByteRange, Clock, ObjectInfo, ObjectStore } from "@trajectory/core/ports";
import { fromFileName, toFileName } from "./file-names.ts";
import { type FileWriter, ifAbsent } from "./files.ts";

export interface FolderStoreOptions {
  root: string;
  writer: FileWriter;
  clock: Clock;
  downloadUrl: ObjectStore["downloadUrl"];
}

export function objectPath(root: string, key: string): string {
  return join(root, ...key.split("/").map(toFileName));
}

/** A bucket kept as a folder, with one file for each object. It keeps no old versions. */
export function createFolderStore({ root, writer, clock, downloadUrl }: FolderStoreOptions): ObjectStore {
  const pathOf = (key: string) => objectPath(root, key);
  const list = (prefix: string, after = "") =>
    walk(root, prefix.slice(0, prefix.lastIndexOf("/") + 1), prefix, after);
  const remove = (key: string) => unlink(pathOf(key)).catch(ifAbsent).catch(fail);

  return {
    create: (key, body) => writer.create(pathOf(key), body, clock.now()).catch(fail),
    replace: (key, body) => writer.replace(pathOf(key), body, clock.now()).catch(fail),
    get: (key, range) => read(pathOf(key), range).catch(ifAbsent).catch(fail),
    list,
    delete: remove,

    async erase(prefix) {
      if (prefix.endsWith("/"))
        return rm(pathOf(prefix.slice(0, -1)), { recursive: true, force: true }).catch(fail);
      for await (const { key } of list(prefix)) await remove(key);
    },

    downloadUrl,
  };
}

export async function openObject(path: string): Promise<{ file: FileHandle; size: number } | undefined> {
  const file = await open(path, "r").catch(ifAbsent);
  const info = await file?.stat();
  if (file && info?.isFile()) return { file, size: info.size };
  await file?.close();
  return undefined;
}

const readAside = promisify(fs.read);
const readWholeAside = promisify(fs.readFile);

/** Only the transfer, which may wait for the disk, is worth a hop to another thread. */
async function read(path: string, range?: ByteRange): Promise<Buffer> {
  const file = fs.openSync(path, "r");
  try {
    if (!range) return await readWholeAside(file);
    const { offset, length } = range;
    const { buffer, bytesRead } = await readAside(file, Buffer.allocUnsafeSlow(length), 0, length, offset);
    return buffer.subarray(0, bytesRead);
  } finally {
    fs.closeSync(file);
  }
}

/** Lists what lies under `folder`, a key prefix that is empty or ends in a slash. */
async function* walk(root: string, folder: string, prefix: string, after: string): AsyncIterable<ObjectInfo> {
  const path = folder === "" ? root : objectPath(root, folder.slice(0, -1));
  const entries = (await readdir(path, { withFileTypes: true }).catch(ifAbsent).catch(fail)) ?? [];
  const keys = entries.flatMap((entry) => {
    const part = fromFileName(entry.name);
    return part === undefined ? [] : [`${folder}${part}${entry.isDirectory() ? "/" : ""}`];
  });
  for (const key of keys.filter((key) => key.startsWith(prefix)).sort()) {
    if (key.endsWith("/")) {
      if (key > after || after.startsWith(key)) yield* walk(root, key, prefix, after);
    } else if (key > after) {
      const info = await stat(objectPath(root, key)).catch(ifAbsent).catch(fail);
      if (info) yield { key, size: info.size, modifiedAt: Math.round(info.mtimeMs) };
    }
  }
}

/** The file system's errors are storage faults. Any other comes from the caller's own body stream. */
function fail(cause: unknown): never {
  if (!(cause instanceof Error && "syscall" in cause && "code" in cause)) throw cause;
  const message = `The data folder could not be used (${cause.code}). Check its free space and permissions.`;
  throw new TrajectoryError("unavailable", "storage_unavailable", message, {}, { cause });
}
