import { isUtf8 } from "node:buffer";
import { isObject, limits, measureValue, messageOf, parseJson } from "@trajectory/core";
import type { Row } from "../format.ts";
import type { Damage } from "../imported.ts";
import { LineSplitter } from "./lines.ts";
import { ObjectSplitter } from "./objects.ts";
import { notAnObject, type RawValue, type Splitter } from "./splitter.ts";
import { startsZstd, ZstdFrames } from "./zstd.ts";

/** How much of a file's start is examined to tell JSON Lines from JSON that is spread over lines. */
const layoutBytes = 4096;

/** Matches the start of an array, or of an object that goes on past its first line. */
const spreadOverLines = /^(?:\[\s*[{\]]|\{(?:[^\n]*[[{,])?[ \t\r]*\n\s*"|\{[^\n]*\[[ \t\r]*\n\s*\{)/;
/** Matches a first line that ends as a whole object does. */
const wholeFirstLine = /^\{[^\n]*\}[ \t\r]*\n/;

/** Turns the chunks of a file, compressed with zstd or not, into its JSON objects and its damage. */
export class RowReader {
  #zstd: ZstdFrames | undefined;
  /** The file's first bytes, held until there are enough to show whether it is compressed. */
  #magic: Buffer | undefined = Buffer.alloc(0);
  /** The file's first text, held until it shows which splitter to use. */
  #head: Buffer = Buffer.alloc(0);
  #splitter: Splitter | undefined;

  *push(chunk: Buffer): Generator<Row | Damage> {
    let bytes = chunk;
    if (this.#magic) {
      this.#magic = bytes = Buffer.concat([this.#magic, chunk]);
      if (bytes.length < 4) return;
      this.#magic = undefined;
      if (startsZstd(bytes)) this.#zstd = new ZstdFrames();
    }
    for (const text of this.#zstd?.push(bytes) ?? [bytes]) {
      if (text !== "damaged") yield* this.#split(text);
      else {
        yield this.#damage("is in a damaged zstd frame; reading goes on at the next frame");
        yield* this.#split(Buffer.from("\n"));
      }
    }
  }

  *end(): Generator<Row | Damage> {
    yield* this.#split(this.#magic ?? Buffer.alloc(0), true);
    const last = this.#splitter?.end() ?? [];
    yield* parseEach(last);
    if (this.#zstd?.unfinished && last.length === 0) yield this.#damage("is cut short inside a zstd frame");
  }

  #damage(message: string): Damage {
    return { line: this.#splitter?.line ?? 1, message };
  }

  *#split(text: Buffer, ended = false): Generator<Row | Damage> {
    if (this.#splitter) return yield* parseEach(this.#splitter.push(text));
    this.#head = Buffer.concat([this.#head, text]);
    const start = this.#head.toString("utf8", 0, layoutBytes).trimStart();
    if (!ended && this.#head.length < layoutBytes && !wholeFirstLine.test(start)) return;
    this.#splitter = spreadOverLines.test(start) ? new ObjectSplitter() : new LineSplitter();
    yield* parseEach(this.#splitter.push(this.#head));
    this.#head = Buffer.alloc(0);
  }
}

function* parseEach(values: RawValue[]): Generator<Row | Damage> {
  for (const raw of values) {
    const parsed = parse(raw);
    if (parsed) yield typeof parsed === "string" ? { line: raw.line, message: parsed } : parsed;
  }
}

/** The row, or what is wrong with it, or nothing for a blank line. */
function parse(raw: RawValue): Row | string | undefined {
  if ("problem" in raw) return raw.problem;
  const cutShort = raw.last && "is cut short, or still being written; import again once it is whole";
  if (!isUtf8(raw.bytes)) return cutShort ?? "is not UTF-8 text";
  // `trim` also removes a byte-order mark.
  const text = raw.bytes.toString().trim();
  if (text === "") return undefined;
  if (measureValue(text, 0, limits.importNestingMax).depth > limits.importNestingMax) {
    return `nests deeper than ${limits.importNestingMax} levels`;
  }
  try {
    const value = parseJson(text);
    return isObject(value) ? { line: raw.line, text, value } : notAnObject;
  } catch (error) {
    if (/\}\r+\{/.test(text))
      return "holds several lines that end in CR alone; save the file with LF or CRLF";
    // V8's message may quote the line, which could hold a secret, so the quotation is removed.
    return cutShort ?? `is not valid JSON (${messageOf(error).replace(/, (?:\.\.\.)?".*$/s, "")})`;
  }
}
