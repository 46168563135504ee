import { createHash } from "node:crypto";
import { pMapIterable } from "p-map";
import { TrajectoryError } from "../base/errors.ts";
import { padded } from "../base/ids.ts";
import { readAhead } from "../base/read-ahead.ts";
import type { Backends } from "../ports/backends.ts";
import type { ByteRange } from "../ports/objects.ts";
import type { ExportFile, Stage } from "./export.ts";

export const exportFolder = (id: string): string => `jobs/${id}/`;

/** Consecutive rows of one table, stored as one object by the worker that read them. */
export interface Chunk {
  key: string;
  bytes: number;
}

export const chunkSizes = {
  /** How much of one table a worker gathers before it stores that as a chunk. */
  writeBytes: 4 * 1024 * 1024,
  /** Chunks are read back in slices of this size. Reading whole ones ahead leaves 100 MB of garbage at a time. */
  readBytes: 512 * 1024,
};
const readAheadSlices = 12;

type Slice = ByteRange & Pick<Chunk, "key">;

/** What a finished export consists of. */
export interface ExportIndex {
  files: ExportFile[];
  /** The same files as one. It is stored by the attempt that stores the manifest. */
  zip?: ExportFile;
  /** The `idHash` of each session that has content in the export, by which a purge or an erasure finds it. */
  holds: number[];
}

/**
 * An export's folder, as one attempt at a task uses it. Nothing there is ever overwritten: each attempt writes
 * objects under its own token, and the first to store a step's result, which names those objects, wins.
 */
export class Workspace {
  readonly token: string;
  readonly #folder: string;
  #objects = 0;

  constructor(
    private readonly backends: Pick<Backends, "exports" | "random">,
    id: string,
  ) {
    this.#folder = exportFolder(id);
    this.token = backends.random.bytes(8).toString("hex");
  }

  static stepName = (stage: Pick<Stage, "name" | "token">, step: number, what: "input" | "result"): string =>
    `${stage.name}-${stage.token}/${padded(step, 6)}-${what}`;

  async save(name: string, value: unknown): Promise<void> {
    await this.backends.exports.create(`${this.#folder}${name}.json`, Buffer.from(JSON.stringify(value)));
  }

  async find<T>(name: string): Promise<T | undefined> {
    const bytes = await this.backends.exports.get(`${this.#folder}${name}.json`);
    return bytes && (JSON.parse(bytes.toString()) as T);
  }

  async load<T>(name: string): Promise<T> {
    return (await this.find<T>(name)) ?? lost(name);
  }

  async storeChunk(bytes: Buffer): Promise<Chunk> {
    const key = this.#newKey();
    await this.backends.exports.create(key, bytes);
    return { key, bytes: bytes.length };
  }

  /** The content of these chunks, in order. */
  loadChunks(chunks: readonly Chunk[]): AsyncIterable<Buffer> {
    const load = async ({ key, ...range }: Slice): Promise<Buffer> => {
      const stored = await this.backends.exports.get(key, range);
      return stored?.length === range.length ? stored : lost(key);
    };
    return pMapIterable(slicesOf(chunks), load, { concurrency: readAheadSlices });
  }

  async storeFile(path: string, content: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<ExportFile> {
    const key = this.#newKey();
    const digest = createHash("sha256");
    let bytes = 0;
    async function* measured(): AsyncGenerator<Buffer> {
      for await (const chunk of content) {
        digest.update(chunk);
        bytes += chunk.length;
        yield chunk;
      }
    }
    await this.backends.exports.create(key, readAhead(measured()));
    return { path, bytes, sha256: digest.digest("hex"), key };
  }

  /** Erases the objects of every attempt except the attempts that made one of these files. */
  async eraseAllBut(files: readonly ExportFile[]): Promise<void> {
    const attemptOf = ({ key }: { key: string }): string => key.slice(0, key.lastIndexOf("-") + 1);
    const kept = new Set(files.map(attemptOf));
    const others = new Set<string>();
    for await (const object of this.backends.exports.list(`${this.#folder}objects/`))
      if (!kept.has(attemptOf(object))) others.add(attemptOf(object));
    for (const prefix of others) await this.backends.exports.erase(prefix);
  }

  #newKey(): string {
    return `${this.#folder}objects/${this.token}-${this.#objects++}`;
  }
}

function* slicesOf(chunks: readonly Chunk[]): Generator<Slice> {
  const sliceBytes = chunkSizes.readBytes;
  for (const { key, bytes } of chunks)
    for (let offset = 0; offset < bytes; offset += sliceBytes)
      yield { key, offset, length: Math.min(sliceBytes, bytes - offset) };
}

function lost(what: string): never {
  throw new TrajectoryError(
    "failed",
    "export_part_lost",
    `A file of the export (${what}) is no longer there. Start it again.`,
  );
}
