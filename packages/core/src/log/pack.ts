/**
 * A pack is how records are kept in S3, as a large commit or as a segment: gzip members of about 256 KB of
 * JSON Lines each, then an empty member whose comment is their index. `zcat` prints just the records,
 * and a reader with the index fetches just the block that it needs.
 */

import { gzipSync } from "node:zlib";
import { padded } from "../base/ids.ts";
import { joinRecords, type LogRecord } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import { extendChain, storageSizes } from "./block.ts";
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
  /** zlib's compression level, where 1 is fastest. */
  level: number;
}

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
  yield* members(index, content.records, content.level);
  const { last, hash } = endOf(index);
  if (hash !== content.hash || last !== content.last) {
    throw corruptLog(content.sessionId, content, "the records do not lead to their stored hash");
  }
  yield indexMember(index);
}

/** The pack of one request's records, and the chain hash at their end. */
export async function packRecords(
  start: PackStart,
  records: readonly LogRecord[],
): Promise<{ pack: Buffer; hash: string }> {
  const index = emptyIndex(start);
  const parts: Buffer[] = [];
  for await (const member of members(index, [records], start.level)) parts.push(member);
  return { pack: Buffer.concat([...parts, indexMember(index)]), hash: endOf(index).hash };
}

/** Yields a gzip member for each block of `records`, and adds the block to `index`. */
async function* members(
  index: PackIndex,
  records: PackContent["records"],
  level: number,
): AsyncGenerator<Buffer> {
  for await (const block of inBlocks(records)) {
    const { last, hash } = endOf(index);
    const member = gzipSync(joinRecords(block), { level });
    index.blocks.push([last + block.length, member.length, extendChain(hash, block)]);
    yield member;
  }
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
      if (bytes < storageSizes.blockBytes) continue;
      yield block;
      block = [];
      bytes = 0;
    }
  }
  if (block.length > 0) yield block;
}
