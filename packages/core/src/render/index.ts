/** Sessions as files and tables, and as a model's context. */

export { contextFormats } from "./context/context.ts";
export { describeGaps } from "./export-gaps.ts";
export { exportFormatNames, exportFormats } from "./formats.ts";
export { markdownTable, markdownText } from "./markdown.ts";
