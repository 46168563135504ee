/** Writers of logs that agents resume. */

export { claudeCodeStore } from "./claude-code.ts";
export { codexStore } from "./codex.ts";
export { dshStore } from "./dsh.ts";
export { attachmentsOf, History, imagesOf } from "./history.ts";
export type { AgentStore, WrittenLog } from "./store.ts";
