import { constants, gunzipSync } from "node:zlib";
import { LRUCache } from "lru-cache";
import { unsupportedFormat } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { ObjectStore } from "../ports/objects.ts";
import { type Block, decodeBlock } from "./block.ts";
import { corruptLog } from "./errors.ts";
import { indexLength, type PackIndex, packFooterBytes, packFormat } from "./pack.ts";

/** A pack, and the records that it is known to hold. */
export interface PackRef extends SeqRange {
  sessionId: string;
  key: string;
  size: number;
}

interface BlockLocation extends Omit<Block, "records"> {
  offset: number;
  length: number;
}

export interface OpenPack {
  ref: PackRef;
  locations: BlockLocation[];
  /** The whole object, when it was small enough to come with its index. */
  bytes?: Buffer;
}

/** A pack up to this size is fetched whole. Of a larger one, this much of its end is fetched, which holds the index of 350 MB. */
const tailBytes = 128 * 1024;
/** Neighbouring blocks are fetched together, up to this much of their compressed bytes. */
const fetchBytesMax = 512 * 1024;
const indexCacheBytes = 8 * 1024 * 1024;
/** About what one entry of a cached index takes in memory. */
const locationBytes = 200;

export class PackReader {
  readonly #locations = new LRUCache<string, BlockLocation[]>({
    maxSize: indexCacheBytes,
    sizeCalculation: (locations) => (locations.length + 1) * locationBytes,
  });

  constructor(private readonly objects: ObjectStore) {}

  /** Undefined if the object is gone, as it is once its records have moved on. */
  async open(ref: PackRef): Promise<OpenPack | undefined> {
    const cacheKey = `${ref.size} ${ref.key}`;
    const known = this.#locations.get(cacheKey);
    if (known) return { ref, locations: known };

    const tail = await this.#tail(ref, tailBytes);
    if (!tail) return undefined;
    const length = indexLength(tail);
    if (length === undefined)
      throw corruptLog(ref.sessionId, ref, `the object ${ref.key} has lost its index`);
    const needed = length + packFooterBytes;
    const end = needed <= tail.length ? tail : await this.#tail(ref, needed);
    if (!end) return undefined;
    const locations = locationsOf(ref, end.subarray(-needed, -packFooterBytes).toString());
    if (ref.size <= tailBytes) return { ref, locations, bytes: tail };
    this.#locations.set(cacheKey, locations);
    return { ref, locations };
  }

  /** The blocks that overlap `range`. They end early if the object goes meanwhile. */
  async *blocks(
    { ref, locations, bytes }: OpenPack,
    range: SeqRange,
    descending: boolean,
  ): AsyncGenerator<Block> {
    const wanted = locations.filter(({ first, last }) => last >= range.first && first <= range.last);
    for (const run of inRuns(descending ? wanted.reverse() : wanted)) {
      const offset = Math.min(...run.map((location) => location.offset));
      const length = run.reduce((sum, location) => sum + location.length, 0);
      const members =
        bytes?.subarray(offset, offset + length) ?? (await this.objects.get(ref.key, { offset, length }));
      if (!members) return;
      for (const location of run) {
        const member = members.subarray(location.offset - offset).subarray(0, location.length);
        yield decodeBlock(ref.sessionId, location, member, gunzipMember);
      }
    }
  }

  #tail({ key, size }: PackRef, length: number): Promise<Buffer | undefined> {
    return this.objects.get(key, size > length ? { offset: size - length, length } : undefined);
  }
}

/** A gzip member ends with its content's size. Inflating into one buffer of that size takes a quarter less time. */
function gunzipMember(member: Uint8Array): Buffer {
  const size = new DataView(member.buffer, member.byteOffset).getUint32(member.length - 4, true);
  // A damaged size must not decide how much memory is taken.
  return gunzipSync(member, { chunkSize: Math.min(size, limits.recordBytesMax) + constants.Z_MIN_CHUNK });
}

function* inRuns(locations: readonly BlockLocation[]): Generator<BlockLocation[]> {
  let run: BlockLocation[] = [];
  let bytes = 0;
  for (const location of locations) {
    run.push(location);
    bytes += location.length;
    if (bytes < fetchBytesMax) continue;
    yield run;
    run = [];
    bytes = 0;
  }
  if (run.length > 0) yield run;
}

function locationsOf(ref: PackRef, indexJson: string): BlockLocation[] {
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
  const locations: BlockLocation[] = [];
  let first = index.first;
  let offset = 0;
  for (const [last, length, hash] of index.blocks) {
    locations.push({ first, last, hash, offset, length });
    first = last + 1;
    offset += length;
  }
  return locations;
}
