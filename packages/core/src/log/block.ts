import { promisify } from "node:util";
import { deflateSync, gzip, gzipSync, inflateSync } from "node:zlib";
import { chainHash } from "../events/chain.ts";
import { joinRecords, type LogRecord, splitRecords } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import { corruptLog } from "./errors.ts";

/** The unit of reading: an inline commit's records, or one separately compressed part of a pack. */
export interface Block extends SeqRange {
  /** The chain hash at `last`, as stored. Reading does not check it. */
  hash: string;
  records: LogRecord[];
}

export function extendChain(hash: string, records: readonly LogRecord[]): string {
  return records.reduce((previous, record) => chainHash(previous, record.bytes), hash);
}

export function sizeOf(records: readonly LogRecord[]): number {
  return records.reduce((sum, record) => sum + record.bytes.length + 1, 0);
}

/** The body of an inline commit: its records as JSON Lines in one zlib stream. */
export function encodeInline(records: readonly LogRecord[]): Buffer {
  const lines = joinRecords(records);
  // Level 2 takes three fifths of the time of level 4, for 5% more bytes. For one event, the default output
  // buffer of 16 KiB would be a quarter of the time.
  return deflateSync(lines, { level: 2, chunkSize: (lines.length >> 1) + 256 });
}

const gzipAside = promisify(gzip);
const gzipAsideBytesMin = 64 * 1024;

/** JSON Lines as a gzip member. All but a small one is made on another thread. */
export function gzipBlock(lines: Buffer, level: number): Buffer | Promise<Buffer> {
  const options = { level, chunkSize: (lines.length >> 1) + 256 };
  return lines.length < gzipAsideBytesMin ? gzipSync(lines, options) : gzipAside(lines, options);
}

/** Records seldom shrink to less than a sixth, so one buffer of that size saves joining several. */
const inflateInline = (bytes: Uint8Array): Buffer => inflateSync(bytes, { chunkSize: bytes.length * 6 + 64 });

export async function decodeBlock(
  sessionId: string,
  { first, last, hash }: Omit<Block, "records">,
  bytes: Uint8Array,
  inflate: (bytes: Uint8Array) => Buffer | Promise<Buffer> = inflateInline,
): Promise<Block> {
  let lines: Buffer;
  try {
    lines = await inflate(bytes);
  } catch {
    throw corruptLog(sessionId, { first, last }, "the stored bytes do not decompress");
  }
  const records = splitRecords(lines, first);
  if (records.length !== last - first + 1) {
    throw corruptLog(sessionId, { first, last }, `${records.length} records are stored for them`);
  }
  return { first, last, hash, records };
}
