import { csvField } from "./csv.ts";
import type { Output } from "./output.ts";

const quote = 0x22;

/** Whether four bytes hold no quote and nothing past `~`. Each of the three terms sets the top bit of such a byte. */
function isPlain(word: number): boolean {
  return ((((word ^ 0x22222222) - 0x01010101) | (word + 0x01010101) | word) & 0x80808080) === 0;
}

/** Whether the character at `at` may be one that `csvField` spells out. JSON has escaped those below a space. */
function mayBeInvisible(bytes: Buffer, at: number): boolean {
  const [first, second, third] = [bytes[at], bytes[at + 1] ?? 0, bytes[at + 2] ?? 0];
  if (first === 0xe2) return (second === 0x80 || second === 0x81) && third >= 0xa6 && third <= 0xae;
  return first === 0x7f || (first === 0xc2 && second < 0xa0) || (first === 0xef && second === 0xbb);
}

const viewOf = ({ buffer, byteOffset, length }: Buffer): DataView => new DataView(buffer, byteOffset, length);

/**
 * Writes the UTF-8 of a minified JSON object as `csvField` would write its text. This cell is most of an
 * export, and as a string it would be scanned, copied and encoded again.
 */
export function writeJsonField(output: Output, json: Buffer): void {
  // Only the empty object holds no quote, and so needs none around it.
  if (json.length === "{}".length || !writeQuoted(output, json)) output.write(csvField(json.toString()));
}

/** False, with nothing written, if quoting is not all that the text needs. */
function writeQuoted(output: Output, json: Buffer): boolean {
  const { length } = json;
  const target = output.reserve(2 * length + 2);
  const [from, to] = [viewOf(json), viewOf(target)];
  let end = output.length;
  target[end++] = quote;
  for (let at = 0; at < length; ) {
    for (; at + 4 <= length; at += 4, end += 4) {
      const word = from.getInt32(at, true);
      if (!isPlain(word)) break;
      to.setInt32(end, word, true);
    }
    for (const stop = Math.min(at + 4, length); at < stop; at++) {
      const byte = json[at] as number;
      if (byte >= 0x7f && mayBeInvisible(json, at)) return false;
      target[end++] = byte;
      if (byte === quote) target[end++] = quote;
    }
  }
  target[end++] = quote;
  output.length = end;
  return true;
}
