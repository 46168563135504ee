import { asObject, messageOf } from "@trajectory/core";
import { findLogs } from "@trajectory/importers";
import { isRefusal, refusedPauseMs, stopsEverything } from "./delivery.ts";
import type { Follower } from "./follower.ts";

export interface Scan {
  /** What went wrong, and may go right in the next scan. */
  faults: Set<string>;
  /** Why the server refused files that it had not refused before. */
  refusals: string[];
}

/** Whether a file is of a kind that agents append to. */
export const isFollowed = (path: string): boolean => /\.jsonl(?:\.zstd?)?$/.test(path);

/** Gives every log in some folders to a follower, and pauses the ones that the server refuses. */
export class Scanner {
  /** When each refused file is next tried. */
  readonly #refusedUntil = new Map<string, number>();

  constructor(
    private readonly follower: Follower,
    private readonly folders: readonly string[],
    private readonly now: () => number = Date.now,
  ) {}

  async scan(): Promise<Scan> {
    const scan: Scan = { faults: new Set(), refusals: [] };
    for (const folder of this.folders) {
      for await (const { path, error: listingError } of findLogs(folder)) {
        try {
          if (listingError) throw listingError;
          if (isFollowed(path)) await this.#catchUp(path, scan);
        } catch (error) {
          if (stopsEverything(error)) return { ...scan, faults: scan.faults.add(messageOf(error)) };
          // An agent that is not installed has no folder, and agents remove their old logs.
          if (asObject(error).code !== "ENOENT") scan.faults.add(`${path}: ${messageOf(error)}`);
        }
      }
    }
    return scan;
  }

  async #catchUp(path: string, { refusals }: Scan): Promise<void> {
    const until = this.#refusedUntil.get(path);
    if (until !== undefined && this.now() < until) return;
    try {
      await this.follower.catchUp(path);
      this.#refusedUntil.delete(path);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      if (until === undefined) refusals.push(`${path}: ${messageOf(error)}`);
      this.#refusedUntil.set(path, this.now() + refusedPauseMs);
    }
  }
}
