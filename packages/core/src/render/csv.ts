import { stringify } from "csv-stringify/sync";
import { visible } from "../text.ts";

export type Cell = string | number | boolean | null | undefined;

// Spreadsheets skip leading white space before they look for a formula, and take full-width signs too.
const formulaStart = /^(?:\t|\s*[=+\-@＝＋－＠])/;

function inert(text: string): string {
  const shown = visible(text).replaceAll("\ufeff", "\\ufeff");
  return formulaStart.test(shown) ? `'${shown}` : shown;
}

/** RFC 4180 rows in which text stays text when a spreadsheet opens them. */
export function csvRows(rows: readonly (readonly Cell[])[]): string {
  return stringify(rows as Cell[][], {
    record_delimiter: "windows",
    // Where the list separator is a semicolon or a tab, an unquoted one would start a new cell.
    quoted_match: /[\n;\t]/,
    cast: { string: inert, boolean: String },
  });
}

/** The start of a file: the byte-order mark by which Excel knows UTF-8, and the header. */
export function csvStart(columns: readonly string[]): string {
  return `\ufeff${csvRows([columns])}`;
}
