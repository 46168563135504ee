import type { Command } from "commander";
import { print, printJson, wantsJson, warn } from "./output.ts";
import { type Column, table } from "./table.ts";

interface ListOptions<Row> {
  none: string;
  limit?: number;
  /** A line for under the table, if these rows need one. */
  note?(rows: Row[]): string | undefined;
}

/** Prints items as a table, or as one JSON array. For an empty table it prints `none` on stderr instead. */
export async function printList<Row>(
  command: Command,
  items: AsyncIterable<Row>,
  columns: Column<Row>[],
  { none, limit = Number.POSITIVE_INFINITY, note }: ListOptions<Row>,
): Promise<void> {
  const rows: Row[] = [];
  for await (const item of items) if (rows.push(item) > limit) break;
  const more = rows.splice(limit).length > 0;
  if (wantsJson(command)) printJson(rows);
  else if (rows.length > 0) print([table(rows, columns), note?.(rows)].filter(Boolean).join("\n"));
  else if (!more) warn(none);
  if (more) warn(`Only the first ${limit} are shown. Raise --limit to see more.`);
}
