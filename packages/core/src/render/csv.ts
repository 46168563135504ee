import { type Options, stringify } from "csv-stringify/sync";
import { visible } from "../base/text.ts";

export type Cell = string | number | boolean | null | undefined;

/**
 * The start of a cell that a spreadsheet would run as a formula. Spreadsheets skip leading white space, which the
 * library's own `escape_formulas` does not.
 */
const formulaStart = /^(?:\t|\s*[=+\-@＝＋－＠])/;

/** Spells out invisible characters, and puts an apostrophe before what would be a formula. */
function asPlainText(text: string): string {
  const shown = visible(text).replaceAll("\ufeff", "\\ufeff");
  return formulaStart.test(shown) ? `'${shown}` : shown;
}

const options: Options = {
  record_delimiter: "windows",
  // Where a spreadsheet's list separator is a semicolon or a tab, an unquoted one would start a new cell.
  quoted_match: /[\n;\t]/,
  cast: { boolean: String, string: asPlainText },
};

/** RFC 4180 rows in which text stays text when a spreadsheet opens them. */
export function csvRows(rows: Cell[][]): string {
  return stringify(rows, options);
}

/** The start of a file: the byte-order mark by which Excel recognizes UTF-8, and the header row. */
export function csvStart(columns: readonly string[]): string {
  return `\ufeff${csvRows([[...columns]])}`;
}
