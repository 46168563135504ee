import { mkdir, open, rm, rmdir } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";

/** Lets the next pieces of a file be made while one is being written. */
const unwrittenBytesMax = 4 * 1024 * 1024;

export interface NewFile {
  path: string;
  content: Iterable<string | Uint8Array>;
}

/** Makes files that only their owner can read, never in place of another, and can take them back. */
export class NewFiles {
  readonly #files: string[] = [];
  /** The deepest first. */
  readonly #folders: string[] = [];

  async create({ path, content }: NewFile): Promise<void> {
    const top = await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    for (let folder = dirname(path); top && folder.startsWith(top); folder = dirname(folder))
      this.#folders.push(folder);
    const file = await open(path, "wx", 0o600);
    this.#files.push(path);
    await pipeline(content, file.createWriteStream({ highWaterMark: unwrittenBytesMax }));
  }

  async remove(): Promise<void> {
    for (const path of this.#files) await rm(path, { force: true });
    // A folder stays if the agent has put something in it meanwhile.
    for (const folder of this.#folders) await rmdir(folder).catch(() => undefined);
  }
}
