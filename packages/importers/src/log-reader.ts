import { TrajectoryError } from "@trajectory/core";
import { atif } from "./atif/mapper.ts";
import { claudeCode } from "./claude-code/mapper.ts";
import { isBookkeeping } from "./claude-code/rows.ts";
import { codex } from "./codex/mapper.ts";
import { dsh } from "./dsh/mapper.ts";
import type { Context, Format, Item, Mapper, Row } from "./format.ts";
import type { Damage } from "./imported.ts";
import { ownEvents } from "./own-events.ts";
import { RowReader } from "./read/rows.ts";
import { notAnObject } from "./read/splitter.ts";
import { savedOtlp } from "./saved-otlp.ts";

// A file in which no format is recognized within this many rows or bytes is refused.
const detectionRowsMax = 10_000;
const detectionBytesMax = 32 * 1024 * 1024;

const formats: Format[] = [dsh, claudeCode, codex, atif, savedOtlp, ownEvents];

/** Turns the chunks of one file, in any format that is known, into events and reports of damage. */
export class LogReader {
  readonly #rows = new RowReader();
  /** The rows read before the format was recognized, which the mapper is given afterwards. */
  #early: (Row | Damage)[] = [];
  #earlyBytes = 0;
  #mapper: Mapper | undefined;
  readonly #items: Item[] = [];

  constructor(private readonly context: Context) {}

  *push(chunk: Buffer): Generator<Item> {
    for (const row of this.#rows.push(chunk)) yield* this.#take(row);
  }

  *end(): Generator<Item> {
    for (const row of this.#rows.end()) yield* this.#take(row);
    if (!this.#mapper) {
      // A log that its agent has only just opened holds no row that shows its format, and is no error.
      const waiting = (row: Row | Damage, index: number): boolean =>
        "value" in row ? isBookkeeping(row.value) : index === this.#early.length - 1 && index > 0;
      if (!this.#early.every(waiting)) throw unknownFormat(this.#early);
      for (const row of this.#early) if (!("value" in row)) this.#map(row);
    }
    this.#mapper?.end?.();
    yield* this.#items.splice(0);
  }

  *#take(row: Row | Damage): Generator<Item> {
    for (const ready of this.#mapper ? [row] : this.#detect(row)) {
      const lookup = "value" in ready ? this.#mapper?.prepare?.(ready) : undefined;
      if (lookup?.sessionIds.length) yield { kind: "lookup", line: ready.line, ...lookup };
      this.#map(ready);
      yield* this.#items.splice(0);
    }
  }

  #map(row: Row | Damage): void {
    if ("value" in row) this.#mapper?.read(row);
    else this.#items.push({ kind: "damage", ...row });
  }

  #detect(row: Row | Damage): (Row | Damage)[] {
    this.#early.push(row);
    if ("value" in row) {
      const format = formats.find(({ recognizes }) => recognizes(row.value));
      this.#mapper = format?.open(row, this.context, (item) => this.#items.push(item));
      if (this.#mapper) return this.#early.splice(0);
      this.#earlyBytes += row.text.length;
    }
    if (this.#early.length > detectionRowsMax || this.#earlyBytes > detectionBytesMax) {
      throw unknownFormat(this.#early);
    }
    return [];
  }
}

/** Damage may hide a log's header, unless it is JSON that is no object, or the unfinished end of other records. */
function unknownFormat(rows: (Row | Damage)[]): TrajectoryError {
  const damage = (rows.length > 1 ? rows.slice(0, -1) : rows)
    .filter((row) => "message" in row)
    .find(({ message }) => message !== notAnObject);
  const names = formats.map(({ name }) => name).join(", ");
  const known = `Import reads UTF-8 JSON in these formats: ${names}.`;
  return damage
    ? new TrajectoryError("invalid", "unreadable_file", `Line ${damage.line} ${damage.message}. ${known}`)
    : new TrajectoryError("invalid", "unknown_format", `No record is of a known format or type. ${known}`);
}
