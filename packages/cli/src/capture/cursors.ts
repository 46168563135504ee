import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "@trajectory/importers";
import { z } from "zod";
import { writeFileAtomically } from "../atomic-file.ts";

const cursorSchema = z.object({
  /** The server has all that the lines up to this one hold. */
  line: z.number(),
  /** How much of the file had been read. */
  bytes: z.number(),
  /** A hash of the end of that, which shows whether the file is still the same one. */
  fingerprint: z.string(),
});

export type Cursor = z.infer<typeof cursorSchema>;

/** How far each file has been sent. Losing a cursor costs only time, since the server drops duplicates. */
export class Cursors {
  constructor(private readonly folder: string) {}

  async read(path: string): Promise<Cursor | undefined> {
    return readFile(this.#file(path), "utf8")
      .then((text) => cursorSchema.parse(JSON.parse(text)))
      .catch(() => undefined);
  }

  write(path: string, cursor: Cursor): Promise<void> {
    return writeFileAtomically(this.#file(path), JSON.stringify(cursor), 0o600);
  }

  #file(path: string): string {
    return join(this.folder, `${digest(path)}.json`);
  }
}
