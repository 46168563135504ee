/** Readers of agents' log files. */

export { Copies } from "./claude-code/copies.ts";
export { Corrections } from "./corrections.ts";
export { findLogs, subagentLogs } from "./files/folder.ts";
export { chunkBytes, type InputFile, listInputs, type Source, Sources } from "./files/sources.ts";
export type { EventItem, Item, Lookup } from "./format.ts";
export { digest } from "./ids.ts";
export type { Damage } from "./imported.ts";
export { LogReader } from "./log-reader.ts";
