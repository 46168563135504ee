import { Output } from "../render/output.ts";
import { exportLimits } from "./limits.ts";
import type { Piece, Workspace } from "./workspace.ts";

/** Gathers the rows of one table, and stores them a few megabytes at a time. */
export class Spool {
  readonly rows = new Output();
  readonly #pieces: Promise<Piece>[] = [];

  constructor(private readonly workspace: Workspace) {}

  /** If a piece's worth is held, starts to store it. One is on its way while the next is gathered. */
  async flush(bytesMin: number = exportLimits.spoolBytes): Promise<void> {
    if (this.rows.length < bytesMin) return;
    await this.#pieces.at(-1);
    const piece = this.workspace.storePiece(this.rows.take());
    // A failure is reported by the next flush, or by `finish`.
    piece.catch(() => undefined);
    this.#pieces.push(piece);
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
