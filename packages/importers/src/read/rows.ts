import { isUtf8 } from "node:buffer";
import { isObject, measureValue, messageOf, parseJson } from "@trajectory/core";
import type { Row } from "../format.ts";
import type { Damage } from "../imported.ts";
import { importLimits } from "../limits.ts";
import { LineSplitter } from "./lines.ts";
import { ObjectSplitter } from "./objects.ts";
import type { Piece, Splitter } from "./pieces.ts";
import { startsZstd, ZstdFrames } from "./zstd.ts";

/** An array, or an object that goes on past its first line. */
const spreadOverLines = /^(?:\[\s*[{\]]|\{(?:[^\n]*[[{,])?[ \t\r]*\n\s*"|\{[^\n]*\[[ \t\r]*\n\s*\{)/;
/** A first line that ends as a whole object does. */
const wholeFirstLine = /^\{[^\n]*\}[ \t\r]*\n/;

/** Turns the chunks of a file, compressed with zstd or not, into its JSON objects and its damage. */
export class RowReader {
  #zstd: ZstdFrames | undefined;
  /** The first bytes, until they show the compression. */
  #magic: Buffer | undefined = Buffer.alloc(0);
  /** The first text, until it shows the layout. */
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
    const start = this.#head.toString("utf8", 0, importLimits.layoutBytes).trimStart();
    if (!ended && this.#head.length < importLimits.layoutBytes && !wholeFirstLine.test(start)) return;
    this.#splitter = spreadOverLines.test(start) ? new ObjectSplitter() : new LineSplitter();
    yield* parseEach(this.#splitter.push(this.#head));
    this.#head = Buffer.alloc(0);
  }
}

function* parseEach(pieces: Piece[]): Generator<Row | Damage> {
  for (const piece of pieces) {
    const parsed = parse(piece);
    if (parsed) yield typeof parsed === "string" ? { line: piece.line, message: parsed } : parsed;
  }
}

/** The row, or what is wrong with it, or nothing for a blank line. */
function parse(piece: Piece): Row | string | undefined {
  if ("problem" in piece) return piece.problem;
  const cutShort = piece.last && "is cut short, or still being written; import again once it is whole";
  if (!isUtf8(piece.bytes)) return cutShort ?? "is not UTF-8 text";
  // This takes a byte-order mark off too.
  const text = piece.bytes.toString().trim();
  if (text === "") return undefined;
  if (measureValue(text, 0, importLimits.nestingMax).depth > importLimits.nestingMax) {
    return `nests deeper than ${importLimits.nestingMax} levels`;
  }
  try {
    const value = parseJson(text);
    return isObject(value) ? { line: piece.line, text, value } : "is not a JSON object";
  } catch (error) {
    if (/\}\r+\{/.test(text))
      return "holds several lines that end in CR alone; save the file with LF or CRLF";
    // V8 may quote the text, which could hold a secret.
    return cutShort ?? `is not valid JSON (${messageOf(error).replace(/, (?:\.\.\.)?".*$/s, "")})`;
  }
}
