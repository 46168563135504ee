import { visible } from "../base/text.ts";
import type { Output } from "./output.ts";

export type Cell = string | number | boolean | null | undefined;

// Spreadsheets skip leading white space before they look for a formula, and take full-width signs too.
const formulaStart = /^(?:\t|\s*[=+\-@＝＋－＠])/;
/** Where the list separator is a semicolon or a tab, an unquoted one would start a new cell. */
const separator = /[",\n;\t]/;
/** Ids, types and times, which are most cells, and to which nothing below applies. */
const plain = /^(?:\w[\w.:-]*)?$/;

// A general CSV library took a fifth of a team export's time, to do only this function's last line.
export function csvField(cell: Cell): string {
  if (typeof cell !== "string" || plain.test(cell)) return String(cell ?? "");
  const shown = visible(cell).replaceAll("\ufeff", "\\ufeff");
  const inert = formulaStart.test(shown) ? `'${shown}` : shown;
  return separator.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** By character code: whether a plain cell may start with it, and whether it may go on with it. */
const [startsPlain, staysPlain] = ["", "a"].map((before) =>
  Uint8Array.from({ length: 128 }, (_, code) => Number(plain.test(before + String.fromCharCode(code)))),
) as [Uint8Array, Uint8Array];
const comma = 0x2c;

/** Writes each cell as `csvField` would, and a comma after it. A plain one is checked as it is copied. */
export function writeCells(output: Output, cells: readonly Cell[]): void {
  for (const cell of cells) {
    const text = typeof cell === "string" ? cell : String(cell ?? "");
    const target = output.reserve(text.length + 1);
    const start = output.length;
    let at = 0;
    for (let allowed = startsPlain; at < text.length; at++, allowed = staysPlain) {
      const code = text.charCodeAt(at);
      if (code >= allowed.length || allowed[code] === 0) break;
      target[start + at] = code;
    }
    if (at < text.length) output.write(`${csvField(cell)},`);
    else {
      target[start + at] = comma;
      output.length += at + 1;
    }
  }
}

/** An RFC 4180 row in which text stays text when a spreadsheet opens it. */
export function csvRow(cells: readonly Cell[]): string {
  return `${cells.map(csvField).join(",")}\r\n`;
}

/** The start of a file: the byte-order mark by which Excel knows UTF-8, and the header. */
export function csvStart(columns: readonly string[]): string {
  return `\ufeff${csvRow(columns)}`;
}
