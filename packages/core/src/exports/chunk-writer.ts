import type { Chunk, Workspace } from "./workspace.ts";
import { chunkSizes } from "./workspace.ts";

/** Gathers the rows of one table, and stores them a chunk at a time. One chunk uploads while the next is gathered. */
export class ChunkWriter {
  readonly #rows: Buffer[] = [];
  #bytes = 0;
  readonly #chunks: Promise<Chunk>[] = [];

  constructor(private readonly workspace: Workspace) {}

  write(rows: Buffer): void {
    this.#rows.push(rows);
    this.#bytes += rows.length;
  }

  /** Starts to store the gathered rows, if there are at least `bytesMin` of them. */
  async flush(bytesMin = chunkSizes.writeBytes): Promise<void> {
    if (this.#bytes < bytesMin) return;
    await this.#chunks.at(-1);
    const chunk = this.workspace.storeChunk(Buffer.concat(this.#rows.splice(0)));
    this.#bytes = 0;
    // A failed upload is reported by the next flush, or by `finish`.
    chunk.catch(() => undefined);
    this.#chunks.push(chunk);
  }

  /** Waits until no upload is under way, whether or not they succeed. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#chunks);
  }

  async finish(): Promise<Chunk[]> {
    await this.flush(1);
    return Promise.all(this.#chunks);
  }
}
