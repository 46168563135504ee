/**
 * Readers of agents' log files. Messages, reasoning, calls, results, approvals, errors, settings and titles become
 * events of those types, and every other record is kept whole in a `custom` event, as `data.record`. Beyond that:
 *
 * - The system prompt is `config.system`. Other text that the model was sent is a `custom` event named `context`.
 * - A rewind or a rollback is `session.restored`. A compaction is `compaction`, with the `messages` that replace
 *   what came before. History that a fork copied is `inherited`.
 * - `data.usage` holds what each row adds, so that the events sum to the total. Input includes the cache.
 * - A call that a hook or a rule refused has a denial with `source: "rule"`, and a failed result with `ran: false`.
 *   A Codex call that a person rejected has a denial and the status `not_run`, which is no failure.
 * - A Codex command that outlives its call has the status `unknown`, and an `outcome` when it ends.
 * - A call that a script made is a `nested_call`, whose files count.
 * - Content past the event limit is redacted, cut to fit, and carried whole in the `overflow` events that follow.
 */

export { Copies } from "./claude-code/copies.ts";
export { Corrections } from "./corrections.ts";
export { findLogs, subagentLogs } from "./files/folder.ts";
export { chunkBytes, type InputFile, listInputs, type Source, Sources } from "./files/sources.ts";
export type { EventItem, Item, Lookup } from "./format.ts";
export { digest } from "./ids.ts";
export type { Damage } from "./imported.ts";
export { LogReader } from "./log-reader.ts";
