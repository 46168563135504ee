import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { LogRecord } from "../events/record.ts";
import type { Folder } from "../proof/folder.ts";
import { linesOf, placeOf } from "../proof/lines.ts";
import type { Span } from "../proof/tree.ts";
import { partOf } from "./layout.ts";

export interface PartFile extends Span {
  path: string;
}

/** A bundle's record files, in the ledger's order. */
export function partFiles(folder: Folder): PartFile[] {
  return [...folder.paths].sort().flatMap((path) => {
    const span = partOf(path);
    return span ? [{ path, ...span }] : [];
  });
}

export function partLines(folder: Folder, { path }: PartFile): AsyncGenerator<Buffer[]> {
  // A failure destroys the last stream, and so reaches whoever reads it.
  return linesOf(pipeline(folder.read(path), createGunzip({ chunkSize: 1024 * 1024 }), () => undefined));
}

/** The records of a bundle that has passed verification. */
export async function* recordsIn(folder: Folder): AsyncGenerator<LogRecord[]> {
  for (const part of partFiles(folder)) {
    for await (const lines of partLines(folder, part))
      yield lines.map((line) => new LogRecord(placeOf(line)?.seq ?? 0, line));
  }
}
