import * as fs from "node:fs";
import { type FileHandle, open, readdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { ByteRange, Clock, ObjectInfo, ObjectStore } from "@trajectory/core/ports";
import { fromFileName, toFileName } from "./file-names.ts";
import { type FileWriter, ifAbsent } from "./files.ts";
import { folderFault } from "./folder-fault.ts";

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
  const remove = (key: string) => writer.remove(pathOf(key)).catch(fail);

  /** The file system's errors are storage faults. Any other comes from the caller's own body stream. */
  function fail(cause: unknown): never {
    throw cause instanceof Error && "syscall" in cause ? folderFault(writer.data, cause) : cause;
  }

  async function* list(prefix: string, after = ""): AsyncIterable<ObjectInfo> {
    try {
      yield* walk({ root, writer }, prefix.slice(0, prefix.lastIndexOf("/") + 1), prefix, after);
    } catch (error) {
      fail(error);
    }
  }

  return {
    create: (key, body) => writer.create(pathOf(key), body, clock.now()).catch(fail),
    replace: (key, body) => writer.replace(pathOf(key), body, clock.now()).catch(fail),
    list,
    delete: remove,

    async get(key, range) {
      const path = pathOf(key);
      const bytes = await read(path, range).catch(ifAbsent).catch(fail);
      if (bytes) await writer.flushed(dirname(path)).catch(fail);
      return bytes;
    },

    async erase(prefix) {
      if (prefix.endsWith("/"))
        return writer.remove(pathOf(prefix.slice(0, -1)), { recursive: true }).catch(fail);
      for await (const { key } of list(prefix)) await remove(key);
    },

    eraseOldVersions: async () => {},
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

const readInPool = promisify(fs.read);
const readFileInPool = promisify(fs.readFile);

/** Opens and closes the file on the main thread: only the transfer, which may wait for the disk, is worth another. */
async function read(path: string, range?: ByteRange): Promise<Buffer> {
  const file = fs.openSync(path, "r");
  try {
    if (!range) return await readFileInPool(file);
    const { offset, length } = range;
    const { buffer, bytesRead } = await readInPool(file, Buffer.allocUnsafeSlow(length), 0, length, offset);
    return buffer.subarray(0, bytesRead);
  } finally {
    fs.closeSync(file);
  }
}

/** Lists what lies under `folder`, a key prefix that is empty or ends in a slash. */
async function* walk(
  store: Pick<FolderStoreOptions, "root" | "writer">,
  folder: string,
  prefix: string,
  after: string,
): AsyncIterable<ObjectInfo> {
  const { root, writer } = store;
  const path = folder === "" ? root : objectPath(root, folder.slice(0, -1));
  const entries = (await readdir(path, { withFileTypes: true }).catch(ifAbsent)) ?? [];
  if (entries.length > 0) await writer.flushed(path);
  const keys = entries.flatMap((entry) => {
    const part = fromFileName(entry.name);
    return part === undefined ? [] : [`${folder}${part}${entry.isDirectory() ? "/" : ""}`];
  });
  for (const key of keys.filter((key) => key.startsWith(prefix)).sort()) {
    if (key.endsWith("/")) {
      if (key > after || after.startsWith(key)) yield* walk(store, key, prefix, after);
    } else if (key > after) {
      const info = await stat(objectPath(root, key)).catch(ifAbsent);
      if (info) yield { key, size: info.size, modifiedAt: Math.round(info.mtimeMs) };
    }
  }
}
