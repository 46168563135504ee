import { preview, visible } from "@trajectory/core";
import stringWidth from "string-width";

export type Cell = string | number | null | undefined;

export interface Column<Row> {
  title: string;
  value: (row: Row) => Cell;
  align?: "right";
  /** Longer text is truncated. Leave it out for ids, which people copy. */
  charsMax?: number;
}

/** A cell on one line, with nothing that a terminal would obey. */
export function cellText(cell: Cell, charsMax = Number.POSITIVE_INFINITY): string {
  return visible(preview(String(cell ?? ""), charsMax)) || "-";
}

/** Columns that line up on screen, where a Chinese character or an emoji is two cells wide. */
export function table<Row>(rows: readonly Row[], columns: readonly Column<Row>[]): string {
  const texts = rows.map((row) => columns.map(({ value, charsMax }) => cellText(value(row), charsMax)));
  return align(
    [columns.map(({ title }) => title), ...texts],
    columns.map((column) => column.align === "right"),
  );
}

/** Names on the left and values on the right. Pairs without a value are left out. */
export function fields(pairs: readonly (readonly [name: string, value: Cell])[]): string {
  const given = pairs.filter(([, value]) => value !== undefined && value !== null);
  return align(
    given.map(([name, value]) => [cellText(name), cellText(value)]),
    [false, false],
  );
}

function align(lines: string[][], toRight: boolean[]): string {
  const widths = toRight.map((_, at) =>
    lines.reduce((widest, line) => Math.max(widest, stringWidth(line[at] ?? "")), 0),
  );
  const pad = (text: string, at: number): string => {
    const gap = " ".repeat((widths[at] ?? 0) - stringWidth(text));
    return toRight[at] ? gap + text : text + gap;
  };
  return lines.map((line) => line.map(pad).join("  ").trimEnd()).join("\n");
}
