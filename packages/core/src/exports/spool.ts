import { bytesPerCharMax } from "../text.ts";
import { exportLimits } from "./limits.ts";
import type { Piece, Workspace } from "./workspace.ts";

/** Gathers the rows of one table, and stores them a few megabytes at a time. */
export class Spool {
  readonly #pieces: Promise<Piece>[] = [];
  // Rows are encoded straight into this, at half the cost of a buffer for each.
  #held: Buffer = Buffer.alloc(0);
  #bytes = 0;

  constructor(private readonly workspace: Workspace) {}

  write(rows: Buffer | string): void {
    const isText = typeof rows === "string";
    const room = this.#bytes + rows.length * (isText ? bytesPerCharMax : 1);
    if (room > this.#held.length) this.#held = Buffer.concat([this.#held], Math.ceil(room * 1.5));
    this.#bytes += isText ? this.#held.write(rows, this.#bytes) : rows.copy(this.#held, this.#bytes);
  }

  /** If a piece's worth is held, starts to store it. One is on its way while the next is gathered. */
  async flush(bytesMin: number = exportLimits.spoolBytes): Promise<void> {
    if (this.#bytes < bytesMin) return;
    await this.#pieces.at(-1);
    const piece = this.workspace.storePiece(this.#held.subarray(0, this.#bytes));
    // A failure is reported by the next flush, or by `finish`.
    piece.catch(() => undefined);
    this.#pieces.push(piece);
    [this.#held, this.#bytes] = [Buffer.allocUnsafe(this.#held.length), 0];
  }

  /** Waits for the piece that is on its way, whatever becomes of it. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#pieces);
  }

  async finish(): Promise<Piece[]> {
    await this.flush(1);
    return Promise.all(this.#pieces);
  }
}
