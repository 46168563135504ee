import { visible } from "../base/text.ts";
import type { Cell } from "./csv.ts";

// Underscores inside a word mark nothing, and so stay as they are in names such as file_edit.
const inlineMarkup = /[\\`*[\]<>&|#~$]|(?<![\p{L}\p{N}_])_+|(?<!_)_+(?![\p{L}\p{N}_])/gu;
const blockStart = /^(?:[\s+=:-]|\d+[.)])/m;

/** Text for a heading, a table cell or the rest of a line that has begun: it adds no markup and no line. */
export function markdownText(text: string): string {
  return visible(text)
    .replaceAll("\n", "\\n")
    .replace(inlineMarkup, (marks) => marks.replace(/./g, "\\$&"));
}

/** Text as it is, in a fence that it cannot close. */
export function markdownFence(text: string, language = "text"): string {
  const shown = visible(text);
  let longest = 2;
  for (const [run] of shown.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${shown}${shown.endsWith("\n") ? "" : "\n"}${fence}\n`;
}

/** Text as a block: a paragraph if it is one line that Markdown leaves alone, and otherwise a fence. */
export function markdownBlock(text: string): string {
  const plain = !text.includes("\n") && !blockStart.test(text) && markdownText(text) === text;
  return plain ? `${text}\n` : markdownFence(text);
}

function markdownRow(cells: readonly Cell[]): string {
  return `| ${cells.map((cell) => markdownText(String(cell ?? ""))).join(" | ")} |\n`;
}

function markdownTableHead(columns: readonly string[]): string {
  return `${markdownRow(columns)}|${" --- |".repeat(columns.length)}\n`;
}

export function markdownTable(columns: readonly string[], rows: readonly (readonly Cell[])[]): string {
  return markdownTableHead(columns) + rows.map(markdownRow).join("");
}
