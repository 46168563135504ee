import { promisify } from "node:util";
import { gunzip, gunzipSync } from "node:zlib";
import { LRUCache } from "lru-cache";
import { pMapIterable } from "p-map";
import { unsupportedFormat } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { ObjectStore } from "../ports/objects.ts";
import { type Block, decodeBlock } from "./block.ts";
import { corruptLog } from "./errors.ts";
import { blocksInFlightMax, indexLength, type PackIndex, packFooterBytes, packFormat } from "./pack.ts";

/** A pack, and the records that it is known to hold. */
export interface PackRef extends SeqRange {
  sessionId: string;
  key: string;
  size: number;
}

interface BlockPlace extends Omit<Block, "records"> {
  offset: number;
  length: number;
}

export interface OpenPack {
  ref: PackRef;
  places: BlockPlace[];
  /** The whole object, when it was small enough to come with its index. */
  bytes?: Buffer;
}

/** A pack up to this size is fetched whole. Of a larger one, this much of its end: the index of 350 MB fits. */
const tailBytes = 128 * 1024;
/** Neighbouring blocks are fetched together, up to this much of their compressed bytes. */
const fetchBytesMax = 512 * 1024;
const placeBytes = 200;
/** Handing a block to another thread costs about as much as inflating half of this. */
const inflateAsideBytesMin = 256 * 1024;

const gunzipAside = promisify(gunzip);

/** A gzip member ends with this. */
const inflatedBytes = (member: Uint8Array): number => Buffer.concat([member.subarray(-4)], 4).readUInt32LE();

function inflate(member: Uint8Array): Buffer | Promise<Buffer> {
  const size = inflatedBytes(member);
  const options = { chunkSize: Math.min(size, limits.recordBytesMax) + 64 };
  return size < inflateAsideBytesMin ? gunzipSync(member, options) : gunzipAside(member, options);
}

export class PackReader {
  readonly #places = new LRUCache<string, BlockPlace[]>({
    maxSize: limits.packIndexCacheBytes,
    sizeCalculation: (places) => (places.length + 1) * placeBytes,
  });

  constructor(private readonly objects: ObjectStore) {}

  /** Undefined if the object is gone, as it is once its records have moved on. */
  async open(ref: PackRef): Promise<OpenPack | undefined> {
    const cacheKey = `${ref.size} ${ref.key}`;
    const known = this.#places.get(cacheKey);
    if (known) return { ref, places: known };

    const tail = await this.#tail(ref, tailBytes);
    if (!tail) return undefined;
    const length = indexLength(tail);
    if (length === undefined)
      throw corruptLog(ref.sessionId, ref, `the object ${ref.key} has lost its index`);
    const needed = length + packFooterBytes;
    const end = needed <= tail.length ? tail : await this.#tail(ref, needed);
    if (!end) return undefined;
    const places = placesOf(ref, end.subarray(-needed, -packFooterBytes).toString());
    if (ref.size <= tailBytes) return { ref, places, bytes: tail };
    this.#places.set(cacheKey, places);
    return { ref, places };
  }

  /** The blocks that overlap `range`. They end early if the object goes meanwhile. */
  async *blocks(
    { ref, places, bytes }: OpenPack,
    range: SeqRange,
    descending: boolean,
  ): AsyncGenerator<Block> {
    const wanted = places.filter(({ first, last }) => last >= range.first && first <= range.last);
    for (const run of inRuns(descending ? wanted.reverse() : wanted)) {
      const offset = Math.min(...run.map((place) => place.offset));
      const length = run.reduce((sum, place) => sum + place.length, 0);
      const members =
        bytes?.subarray(offset, offset + length) ?? (await this.objects.get(ref.key, { offset, length }));
      if (!members) return;
      const memberOf = (place: BlockPlace): Buffer =>
        members.subarray(place.offset - offset).subarray(0, place.length);
      // A block holds at least one record, so those of large records are inflated only as they are needed.
      const usual = run.every((place) => inflatedBytes(memberOf(place)) <= limits.blockBytes * 2);
      yield* pMapIterable(run, (place) => decodeBlock(ref.sessionId, place, memberOf(place), inflate), {
        concurrency: usual ? blocksInFlightMax : 1,
      });
    }
  }

  #tail({ key, size }: PackRef, length: number): Promise<Buffer | undefined> {
    return this.objects.get(key, size > length ? { offset: size - length, length } : undefined);
  }
}

function* inRuns(places: readonly BlockPlace[]): Generator<BlockPlace[]> {
  let run: BlockPlace[] = [];
  let bytes = 0;
  for (const place of places) {
    run.push(place);
    bytes += place.length;
    if (bytes < fetchBytesMax) continue;
    yield run;
    run = [];
    bytes = 0;
  }
  if (run.length > 0) yield run;
}

function placesOf(ref: PackRef, indexJson: string): BlockPlace[] {
  const damaged = (): Error =>
    corruptLog(ref.sessionId, ref, `the index of the object ${ref.key} is damaged`);
  let index: PackIndex;
  try {
    index = JSON.parse(indexJson) as PackIndex;
  } catch {
    throw damaged();
  }
  if (index.format !== packFormat) throw unsupportedFormat(`The object ${ref.key}`, index.format);
  if (index.first !== ref.first || index.blocks?.at(-1)?.[0] !== ref.last) throw damaged();
  const places: BlockPlace[] = [];
  let first = index.first;
  let offset = 0;
  for (const [last, length, hash] of index.blocks) {
    places.push({ first, last, hash, offset, length });
    first = last + 1;
    offset += length;
  }
  return places;
}
