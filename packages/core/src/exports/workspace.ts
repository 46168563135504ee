import { createHash } from "node:crypto";
import { pMapIterable } from "p-map";
import { TrajectoryError } from "../base/errors.ts";
import { padded } from "../base/ids.ts";
import { readAhead } from "../base/read-ahead.ts";
import type { Backends } from "../ports/backends.ts";
import type { ByteRange } from "../ports/objects.ts";
import type { ExportFile, Stage } from "./export.ts";
import { exportLimits } from "./limits.ts";

export const exportFolder = (id: string): string => `jobs/${id}/`;

/** A run of rows of one table, stored by a part. */
export interface Piece {
  key: string;
  bytes: number;
}

type Slice = ByteRange & Pick<Piece, "key">;

/** What a finished export consists of. */
export interface ExportIndex {
  files: ExportFile[];
  /** The `idHash` of each session with content in it, for a purge. */
  holds: number[];
}

/**
 * One attempt's view of an export's folder. Nothing there is ever overwritten: an attempt writes under a
 * token of its own, and the first to store a step's result, which names those objects, is the one that counts.
 */
export class Workspace {
  readonly token: string;
  readonly #folder: string;
  #objects = 0;

  constructor(
    private readonly backends: Backends,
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

  async storePiece(bytes: Buffer): Promise<Piece> {
    const key = this.#newKey();
    await this.backends.exports.create(key, bytes);
    return { key, bytes: bytes.length };
  }

  /** The bytes of these pieces, in order. */
  loadPieces(pieces: readonly Piece[]): AsyncIterable<Buffer> {
    const load = async ({ key, ...range }: Slice): Promise<Buffer> => {
      const stored = await this.backends.exports.get(key, range);
      return stored?.length === range.length ? stored : lost(key);
    };
    return pMapIterable(slicesOf(pieces), load, { concurrency: exportLimits.readAheadSlices });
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

  /** Erases what every attempt stored, except those that made one of these files. */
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

function* slicesOf(pieces: readonly Piece[]): Generator<Slice> {
  const { sliceBytes } = exportLimits;
  for (const { key, bytes } of pieces)
    for (let offset = 0; offset < bytes; offset += sliceBytes)
      yield { key, offset, length: Math.min(sliceBytes, bytes - offset) };
}

function lost(what: string): never {
  throw new TrajectoryError(
    "failed",
    "export_part_lost",
    `A part of the export (${what}) is no longer there. Start it again.`,
  );
}
