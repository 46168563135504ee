import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { LogRecord } from "../events/record.ts";
import type { Folder } from "../proof/folder.ts";
import { linesOf, placeOf } from "../proof/lines.ts";
import type { Span } from "../proof/tree.ts";
import { spanOfRecordFile } from "./layout.ts";

export interface RecordFile extends Span {
  path: string;
}

/** A bundle's record files, in the ledger's order. */
export function recordFiles(folder: Folder): RecordFile[] {
  return [...folder.paths].sort().flatMap((path) => {
    const span = spanOfRecordFile(path);
    return span ? [{ path, ...span }] : [];
  });
}

export function recordFileLines(folder: Folder, { path }: RecordFile): AsyncGenerator<Buffer[]> {
  // A failure to read the file destroys the gunzip stream, and so reaches whoever reads the lines.
  return linesOf(pipeline(folder.read(path), createGunzip({ chunkSize: 1024 * 1024 }), () => undefined));
}

/** The records of a bundle that has passed verification. */
export async function* recordsIn(folder: Folder): AsyncGenerator<LogRecord[]> {
  for (const file of recordFiles(folder)) {
    for await (const lines of recordFileLines(folder, file))
      yield lines.map((line) => new LogRecord(placeOf(line)?.seq ?? 0, line));
  }
}
