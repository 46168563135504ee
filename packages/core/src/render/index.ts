/** Sessions as files and tables, and as a model's context. */

export { contextFormats, conversationOf } from "./context/context.ts";
export type { Said, ToolUse, Turn } from "./context/conversation.ts";
export { unflaggedText } from "./context/openai.ts";
export { describeGaps } from "./export-gaps.ts";
export { exportFormatNames, exportFormats } from "./formats.ts";
export { markdownTable, markdownText } from "./markdown.ts";
