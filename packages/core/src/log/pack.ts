/**
 * A pack is how records are kept in S3, as a large commit or as a segment: gzip members of about 256 KB of
 * JSON Lines each, then an empty member whose comment is their index. `zcat` prints just the records,
 * and a reader with the index fetches just the block that it needs.
 */

import { padded } from "../base/ids.ts";
import { limits } from "../base/limits.ts";
import { joinRecords, type LogRecord } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import { extendChain, gzipBlock, sizeOf } from "./block.ts";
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

/** Blocks that are with other threads at one time. */
export const blocksInFlightMax = 4;

type PackStart = Pick<PackContent, "sessionId" | "first" | "previousHash" | "level">;

const emptyIndex = ({ sessionId, first, previousHash }: PackStart): PackIndex => ({
  format: packFormat,
  sessionId,
  first,
  previousHash,
  blocks: [],
});

function endOf({ first, previousHash, blocks }: PackIndex): { last: number; hash: string } {
  const [last, , hash] = blocks.at(-1) ?? [first - 1, 0, previousHash];
  return { last, hash };
}

export async function* encodePack(content: PackContent): AsyncGenerator<Buffer> {
  const index = emptyIndex(content);
  yield* members(index, inBlocks(content.records, limits.blockBytes), content.level);
  const { last, hash } = endOf(index);
  if (hash !== content.hash || last !== content.last) {
    throw corruptLog(content.sessionId, content, "the records do not lead to their stored hash");
  }
  yield indexMember(index);
}

/** The pack of one request's records, and the chain hash at their end. Even blocks share the work between threads. */
export async function packRecords(
  start: PackStart,
  records: readonly LogRecord[],
): Promise<{ pack: Buffer; hash: string }> {
  const bytes = sizeOf(records);
  const blocks = inBlocks([records], bytes / Math.ceil(bytes / limits.blockBytes));
  const index = emptyIndex(start);
  const parts: Buffer[] = [];
  for await (const member of members(index, blocks, start.level)) parts.push(member);
  return { pack: Buffer.concat([...parts, indexMember(index)]), hash: endOf(index).hash };
}

/** A member for each block, which is entered in `index`. A block is hashed while it is being compressed. */
async function* members(
  index: PackIndex,
  blocks: AsyncIterable<LogRecord[]>,
  level: number,
): AsyncGenerator<Buffer> {
  const inFlight: { last: number; hash: string; member: Buffer | Promise<Buffer> }[] = [];
  async function* drain(keep: number): AsyncGenerator<Buffer> {
    for (const { last, hash, member } of inFlight.splice(0, inFlight.length - keep)) {
      const bytes = await member;
      index.blocks.push([last, bytes.length, hash]);
      yield bytes;
    }
  }

  let { last, hash } = endOf(index);
  for await (const records of blocks) {
    const member = gzipBlock(joinRecords(records), level);
    hash = extendChain(hash, records);
    last += records.length;
    inFlight.push({ last, hash, member });
    yield* drain(blocksInFlightMax);
  }
  yield* drain(0);
}

function indexMember(index: PackIndex): Buffer {
  const comment = JSON.stringify(index);
  return Buffer.concat([
    commentHeader,
    Buffer.from(comment + padded(comment.length, lengthDigits)),
    emptyMemberEnd,
  ]);
}

async function* inBlocks(source: PackContent["records"], blockBytes: number): AsyncGenerator<LogRecord[]> {
  let block: LogRecord[] = [];
  let bytes = 0;
  for await (const records of source) {
    for (const record of records) {
      block.push(record);
      bytes += record.bytes.length + 1;
      if (bytes < blockBytes) continue;
      yield block;
      block = [];
      bytes = 0;
    }
  }
  if (block.length > 0) yield block;
}
