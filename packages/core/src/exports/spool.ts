import { limits } from "../base/limits.ts";
import { Output } from "../render/output.ts";
import { exportLimits } from "./limits.ts";
import type { Piece, Workspace } from "./workspace.ts";

/** A piece ends with the block that fills it. Most tables never fill one, so only the second buffer starts this large. */
const roomBytes = exportLimits.spoolBytes + 4 * limits.blockBytes;

/** Gathers the rows of one table, and stores them a few megabytes at a time. */
export class Spool {
  /** Another after each flush. */
  rows = new Output();
  /** The piece that is on its way. The two take turns, so that neither is left to the collector. */
  #leaving = new Output(roomBytes);
  readonly #pieces: Promise<Piece>[] = [];

  constructor(private readonly workspace: Workspace) {}

  /** If a piece's worth is held, starts to store it. One is on its way while the next is gathered. */
  async flush(bytesMin: number = exportLimits.spoolBytes): Promise<void> {
    if (this.rows.length < bytesMin) return;
    await this.#pieces.at(-1);
    [this.rows, this.#leaving] = [this.#leaving, this.rows];
    this.rows.length = 0;
    const piece = this.workspace.storePiece(this.#leaving.written);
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
