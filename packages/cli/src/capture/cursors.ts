import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "@trajectory/importers";
import * as z from "zod";
import { writeFileAtomically } from "../atomic-file.ts";

/**
 * Raise this when the importers read more from the same rows. A cursor of another version is ignored, so each
 * file is sent once more from its start, and the server keeps only what was missed.
 */
const importerVersion = 3;

const cursorSchema = z.object({
  /** The server has stored the events of every line up to and including this one. */
  line: z.number(),
  /** How much of the file had been read. */
  bytes: z.number(),
  /** A hash of the last bytes that were read, which shows whether the file is still the same one. */
  fingerprint: z.string(),
});

const savedSchema = cursorSchema.extend({ importerVersion: z.literal(importerVersion) });

export type Cursor = z.infer<typeof cursorSchema>;

/** How far each file has been sent. Losing a cursor costs only time, since the server drops duplicates. */
export class Cursors {
  constructor(private readonly folder: string) {}

  async read(path: string): Promise<Cursor | undefined> {
    return readFile(this.#file(path), "utf8")
      .then((text) => savedSchema.parse(JSON.parse(text)))
      .catch(() => undefined);
  }

  write(path: string, cursor: Cursor): Promise<void> {
    return writeFileAtomically(this.#file(path), JSON.stringify({ ...cursor, importerVersion }), 0o600);
  }

  #file(path: string): string {
    return join(this.folder, `${digest(path)}.json`);
  }
}
