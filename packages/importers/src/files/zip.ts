import { posix } from "node:path";
import type { Readable } from "node:stream";
import { type Entry, openPromise } from "yauzl";
import { logNames } from "./folder.ts";

export interface ZippedLog {
  /** Its path inside the archive. Nothing is ever written there. */
  name: string;
  packedBytes: number;
  open(): Promise<Readable>;
}

/** The logs in a ZIP archive, the shallowest first. Each can be opened until the last has been taken. */
export async function* zippedLogs(path: string): AsyncGenerator<ZippedLog> {
  const zip = await openPromise(path, { autoClose: false });
  try {
    const folders = new Map<string, Map<string, Entry>>();
    for await (const entry of zip.eachEntry()) {
      const { dir, base } = posix.parse(entry.fileName);
      folders.set(dir, (folders.get(dir) ?? new Map<string, Entry>()).set(base, entry));
    }
    for (const [folder, entries] of [...folders].sort(([a], [b]) => a.length - b.length)) {
      // A DeepSeek Harness export keeps the session's attachments here.
      if (folder.split("/").includes("media")) continue;
      for (const name of logNames([...entries.keys()])) {
        const entry = entries.get(name);
        if (entry)
          yield {
            name: entry.fileName,
            packedBytes: entry.compressedSize,
            open: () => zip.openReadStreamPromise(entry),
          };
      }
    }
  } finally {
    zip.close();
  }
}
