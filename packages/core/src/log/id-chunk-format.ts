/**
 * An id chunk lists the id hashes of a range of records, sorted, each with its offset in the range. It is
 * divided into pages that can be fetched and checked alone.
 */
import { crc32 } from "node:zlib";
import type { SeqRange } from "../events/timeline.ts";
import type { ByteRange } from "../ports/objects.ts";
import { idHashBytes } from "./id-table.ts";

/** Ids are chunked this many at a time. A snapshot carries the rest. */
export const chunkUnit = 128;
const chunkEntriesMax = chunkUnit * 2 ** 11;
export const pageEntries = 16_384;
const offsetBytes = 3;
const entryBytes = idHashBytes + offsetBytes;
const checksumBytes = 4;

export const entriesIn = ({ first, last }: SeqRange): number => last - first + 1;
export const pagesIn = (chunk: SeqRange): number => Math.ceil(entriesIn(chunk) / pageEntries);

/**
 * The chunks that hold the first `count` ids: one for each binary digit. So they merge as a session grows,
 * and two functions that write the same chunk at once write the same bytes.
 */
export function chunksFor(count: number): SeqRange[] {
  const chunks: SeqRange[] = [];
  let covered = 0;
  for (let size = chunkEntriesMax; size >= chunkUnit; size /= 2) {
    for (; count - covered >= size; covered += size)
      chunks.push({ first: covered + 1, last: covered + size });
  }
  return chunks;
}

export function pageRange(chunk: SeqRange, page: number): ByteRange {
  const length = Math.min(entriesIn(chunk), pageEntries) * entryBytes + checksumBytes;
  return { offset: page * length, length };
}

/** A page's checksum also covers the format, the key and the page number, so that a misplaced page fails it. */
function checksum(key: string, page: number, entries: Buffer): number {
  return crc32(entries, crc32(`ids 1 ${key} ${page}`));
}

/** `hashes` is in `seq` order. */
export function encodePages(key: string, hashes: Float64Array): Buffer[] {
  const shift = BigInt(offsetBytes * 8);
  const sorted = BigUint64Array.from(
    hashes,
    (hash, offset) => (BigInt(hash) << shift) | BigInt(offset),
  ).sort();
  return Array.from({ length: Math.ceil(sorted.length / pageEntries) }, (_, number) => {
    const entries = sorted.subarray(number * pageEntries, (number + 1) * pageEntries);
    const page = Buffer.alloc(entries.length * entryBytes + checksumBytes);
    for (const [position, entry] of entries.entries()) page.writeBigUInt64BE(entry, position * entryBytes);
    page.writeUInt32BE(checksum(key, number, page.subarray(0, -checksumBytes)), page.length - checksumBytes);
    return page;
  });
}

export function isIntact(key: string, chunk: SeqRange, number: number, page: Buffer): boolean {
  if (page.length !== pageRange(chunk, number).length) return false;
  return (
    page.readUInt32BE(page.length - checksumBytes) === checksum(key, number, page.subarray(0, -checksumBytes))
  );
}

export const countOf = (page: Buffer): number => (page.length - checksumBytes) / entryBytes;
export const hashAt = (page: Buffer, entry: number): number =>
  page.readUIntBE(entry * entryBytes, idHashBytes);
export const offsetAt = (page: Buffer, entry: number): number =>
  page.readUIntBE(entry * entryBytes + idHashBytes, offsetBytes);

/** The offsets that a page lists for `hash`. */
export function offsetsOf(page: Buffer, hash: number): number[] {
  let low = 0;
  for (let high = countOf(page); low < high; ) {
    const middle = (low + high) >> 1;
    if (hashAt(page, middle) < hash) low = middle + 1;
    else high = middle;
  }
  const offsets: number[] = [];
  for (; low < countOf(page) && hashAt(page, low) === hash; low++) offsets.push(offsetAt(page, low));
  return offsets;
}
