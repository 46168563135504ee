import { deflateSync, inflateSync } from "node:zlib";
import { chainHash } from "../events/chain.ts";
import { joinRecords, type LogRecord, splitRecords } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import { corruptLog } from "./errors.ts";

/** The sizes that shape stored data. Readers depend on neither, and the simulation shrinks them. */
export const storageSizes = {
  /** A commit that compresses to more goes to S3, where one PUT costs as much as 8 write units. */
  inlineCommitBytesMax: 32 * 1024,
  /** A page is read in whole blocks, so smaller ones waste less. Deflate looks back only 32 KB anyway. */
  blockBytes: 256 * 1024,
};

/** The unit of reading: an inline commit's records, or one separately compressed part of a pack. */
export interface Block extends SeqRange {
  /** The chain hash at `last`, as stored. Reading does not check it. */
  hash: string;
  records: LogRecord[];
  /** The JSON Lines as stored, by which a search rules out all the records at once. Never show them. */
  lines?: Buffer;
}

export function extendChain(hash: string, records: readonly LogRecord[]): string {
  return records.reduce((previous, record) => chainHash(previous, record.bytes), hash);
}

export function sizeOf(records: readonly LogRecord[]): number {
  return records.reduce((sum, record) => sum + record.bytes.length + 1, 0);
}

/** The body of an inline commit: its records as JSON Lines in one zlib stream. */
export function encodeInline(records: readonly LogRecord[]): Buffer {
  // Level 2 takes three fifths of the time of level 4, for 5% more bytes.
  return deflateSync(joinRecords(records), { level: 2 });
}

export function decodeBlock(
  sessionId: string,
  { first, last, hash }: Omit<Block, "records">,
  bytes: Uint8Array,
  inflate: (bytes: Uint8Array) => Buffer = inflateSync,
): Block {
  let lines: Buffer;
  try {
    lines = inflate(bytes);
  } catch {
    throw corruptLog(sessionId, { first, last }, "the stored bytes do not decompress");
  }
  const records = splitRecords(lines, first);
  if (records.length !== last - first + 1) {
    throw corruptLog(sessionId, { first, last }, `${records.length} records are stored for them`);
  }
  return { first, last, hash, records, lines };
}
