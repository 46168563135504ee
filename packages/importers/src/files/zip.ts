import { posix } from "node:path";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import yauzl, { type Entry, type Options, type ZipFile } from "yauzl";
import { logNames } from "./folder.ts";

export interface ZippedLog {
  /** Its path inside the archive. Nothing is ever written there. */
  name: string;
  packedBytes: number;
  open(): Promise<Readable>;
}

/** The logs in a ZIP archive, the shallowest first. Each can be opened until the last has been taken. */
export async function* zippedLogs(path: string): AsyncGenerator<ZippedLog> {
  const zip = await promisify<string, Options, ZipFile>(yauzl.open)(path, { autoClose: false });
  try {
    const folders = new Map<string, Map<string, Entry>>();
    await new Promise((resolve, reject) => {
      zip.on("end", resolve).on("error", reject);
      zip.on("entry", (entry: Entry) => {
        const { dir, base } = posix.parse(entry.fileName);
        folders.set(dir, (folders.get(dir) ?? new Map<string, Entry>()).set(base, entry));
      });
    });
    const open = promisify<Entry, Readable>(zip.openReadStream.bind(zip));
    for (const [folder, entries] of [...folders].sort(([a], [b]) => a.length - b.length)) {
      // A DeepSeek Harness export keeps the session's attachments here.
      if (folder.split("/").includes("media")) continue;
      for (const name of logNames([...entries.keys()])) {
        const entry = entries.get(name);
        if (entry) yield { name: entry.fileName, packedBytes: entry.compressedSize, open: () => open(entry) };
      }
    }
  } finally {
    zip.close();
  }
}
