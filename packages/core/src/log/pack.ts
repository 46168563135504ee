/**
 * A pack is how records are kept in S3, as a large commit or as a segment: gzip members of about 256 KB of
 * JSON Lines each, then an empty member whose comment is their index. `zcat` prints just the records,
 * and a reader with the index fetches just the block that it needs.
 */
import { promisify } from "node:util";
import { gzip, gzipSync } from "node:zlib";
import { joinRecords, type LogRecord } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import { padded } from "../ids.ts";
import { limits } from "../limits.ts";
import { extendChain } from "./block.ts";
import { corruptLog } from "./errors.ts";

export const packFormat = 1;

export interface PackIndex {
  format: number;
  sessionId: string;
  first: number;
  /** The chain hash at `first - 1`. */
  previousHash: string;
  blocks: [last: number, bytes: number, hash: string][];
}

const commentHeader = Buffer.from([0x1f, 0x8b, 8, 0x10, 0, 0, 0, 0, 0, 0xff]);
/** The comment's terminator, an empty deflate stream, and its checksum and size (RFC 1952). */
const emptyMemberEnd = Buffer.from([0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
const lengthDigits = 10;

/** The bytes after the index: its length in decimal, then the end of the member. */
export const packFooterBytes = lengthDigits + emptyMemberEnd.length;

/** The length of the index, from the last bytes of a pack. Undefined if they are not a pack's. */
export function indexLength(tail: Buffer): number | undefined {
  const digits = tail.subarray(-packFooterBytes, -emptyMemberEnd.length).toString("latin1");
  const intact = tail.subarray(-emptyMemberEnd.length).equals(emptyMemberEnd) && /^\d{10}$/.test(digits);
  return intact ? Number(digits) : undefined;
}

export interface PackContent extends SeqRange {
  sessionId: string;
  previousHash: string;
  /** The chain hash at `last`. Records that do not lead to it are never packed. */
  hash: string;
  records: AsyncIterable<readonly LogRecord[]> | Iterable<readonly LogRecord[]>;
  /** zlib's: 1 is fastest. */
  level: number;
}

const gzipAside = promisify(gzip);
/** Blocks this large are compressed on other threads, a few at a time. */
export const asideBytesMin = 64 * 1024;
export const blocksInFlightMax = 4;

export async function* encodePack(content: PackContent): AsyncGenerator<Buffer> {
  const { sessionId, first, previousHash, level } = content;
  const index: PackIndex = { format: packFormat, sessionId, first, previousHash, blocks: [] };
  const inFlight: { last: number; hash: string; member: Buffer | Promise<Buffer> }[] = [];
  async function* drain(keep: number): AsyncGenerator<Buffer> {
    for (const { last, hash, member } of inFlight.splice(0, inFlight.length - keep)) {
      const bytes = await member;
      index.blocks.push([last, bytes.length, hash]);
      yield bytes;
    }
  }

  let hash = previousHash;
  let last = first - 1;
  for await (const records of inBlocks(content.records)) {
    hash = extendChain(hash, records);
    last += records.length;
    const lines = joinRecords(records);
    const member =
      lines.length < asideBytesMin
        ? gzipSync(lines, { level })
        : gzipAside(lines, { level, chunkSize: limits.blockBytes / 2 });
    inFlight.push({ last, hash, member });
    yield* drain(blocksInFlightMax);
  }
  if (hash !== content.hash || last !== content.last) {
    throw corruptLog(sessionId, content, "the records do not lead to their stored hash");
  }
  yield* drain(0);
  yield indexMember(index);
}

/** A pack of one block, from records whose hash the caller has just worked out. */
export function encodeSmallPack(
  { sessionId, first, last, previousHash, hash, level }: Omit<PackContent, "records">,
  records: readonly LogRecord[],
): Buffer {
  const lines = joinRecords(records);
  const member = gzipSync(lines, { level, chunkSize: (lines.length >> 1) + 256 });
  return Buffer.concat([
    member,
    indexMember({
      format: packFormat,
      sessionId,
      first,
      previousHash,
      blocks: [[last, member.length, hash]],
    }),
  ]);
}

function indexMember(index: PackIndex): Buffer {
  const comment = JSON.stringify(index);
  return Buffer.concat([
    commentHeader,
    Buffer.from(comment + padded(comment.length, lengthDigits)),
    emptyMemberEnd,
  ]);
}

async function* inBlocks(source: PackContent["records"]): AsyncGenerator<LogRecord[]> {
  let block: LogRecord[] = [];
  let bytes = 0;
  for await (const records of source) {
    for (const record of records) {
      block.push(record);
      bytes += record.bytes.length + 1;
      if (bytes < limits.blockBytes) continue;
      yield block;
      block = [];
      bytes = 0;
    }
  }
  if (block.length > 0) yield block;
}
