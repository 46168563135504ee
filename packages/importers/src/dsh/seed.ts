import { asCount, asObject, type JsonObject } from "@trajectory/core";
import { timeOf } from "../transcript.ts";

export type RowOrigin = "inherited" | "own" | "undecided";

export const endsSeed = (row: JsonObject): boolean =>
  row.type === "session/end-seed" && asObject(row.data).inherited === true;

/** Tells a fork's own rows from its seed, which is DeepSeek Harness's word for the rows copied from the parent. */
export class Seed {
  readonly exists: boolean;
  readonly #length: number;
  readonly #createdAt: number | undefined;
  #open: boolean;
  #markerSeen = false;

  constructor(header: JsonObject) {
    this.#length = asCount(header.seedLength);
    this.#open = header.isSeeded === true && this.#length === 0;
    this.#createdAt = timeOf(header.createdAt);
    this.exists = this.#open || this.#length > 0;
  }

  /**
   * From generation 2 the seed ends at the last marker, and a fork of a fork holds several. What follows
   * a marker is this session's own once it is no older than the session; without times only the end of
   * the file can tell.
   */
  originOf(row: JsonObject, seq: number): RowOrigin {
    if (!this.#open) return seq < this.#length ? "inherited" : "own";
    this.#markerSeen ||= endsSeed(row);
    if (!this.#markerSeen || endsSeed(row)) return "inherited";
    const time = timeOf(row.time);
    if (time === undefined || this.#createdAt === undefined || time < this.#createdAt) return "undecided";
    this.#open = false;
    return "own";
  }
}
