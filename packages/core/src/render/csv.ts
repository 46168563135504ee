import { visible } from "../text.ts";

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

/** An RFC 4180 row in which text stays text when a spreadsheet opens it. */
export function csvRow(cells: readonly Cell[]): string {
  return `${cells.map(csvField).join(",")}\r\n`;
}

/** The start of a file: the byte-order mark by which Excel knows UTF-8, and the header. */
export function csvStart(columns: readonly string[]): string {
  return `\ufeff${csvRow(columns)}`;
}
