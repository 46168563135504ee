import { asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { messageData } from "../transcript.ts";

/** A row of the conversation, as opposed to the bookkeeping between them. */
export const isConversationRow = (row: JsonObject): boolean =>
  typeof row.sessionId === "string" && typeof row.uuid === "string" && row.parentUuid !== undefined;

/** What a transcript holds before its first message; some never hold more. */
export const isBookkeeping = (row: JsonObject): boolean =>
  row.type === "summary" ||
  row.type === "file-history-snapshot" ||
  (typeof row.type === "string" && typeof row.sessionId === "string" && row.data === undefined);

export const isSubagentRow = (row: JsonObject): boolean =>
  row.isSidechain === true && typeof row.agentId === "string";

/** Claude Code writes its own notices, and the user's slash and shell commands, in the user's role. */
const notice =
  /^\s*(?:<(?:local-command-|command-|bash-|task-notification|teammate-message|user-prompt-submit-hook)|\[Request interrupted by user)/;

/** What a person typed, if that is what the row holds. */
export function promptOf(row: JsonObject): Json | undefined {
  const attachment = asObject(row.attachment);
  const queued = attachment.type === "queued_command" && (attachment.commandMode ?? "prompt") === "prompt";
  const content = queued
    ? attachment.prompt
    : row.type === "user"
      ? asObject(row.message).content
      : undefined;
  const origin = asObject(row.origin ?? attachment.origin).kind ?? "human";
  const generated =
    row.isMeta || attachment.isMeta || row.isCompactSummary || row.isSidechain || origin !== "human";
  if (content === undefined || generated) return undefined;
  const text = messageData(content).content;
  return notice.test(text) || isOnlyReminder(text) ? undefined : content;
}

function isOnlyReminder(text: string): boolean {
  const [trimmed, close] = [text.trim(), "</system-reminder>"];
  return trimmed.startsWith("<system-reminder>") && trimmed.indexOf(close) === trimmed.length - close.length;
}

const refusedByPerson = /^(?:User rejected tool use|The user doesn't want to (?:proceed|take this action))/;
const refusedByRule =
  /^(?:Permission (?:to use|for this) .*denied|Claude requested permissions? to .*haven't granted|Hook PreToolUse:\S+ denied)/s;

/** Who refused the call that this failed result answers, if anyone did. */
export function deniedBy(row: JsonObject, result: JsonObject): "person" | "rule" | undefined {
  const texts = [asString(row.toolUseResult) ?? "", messageData(result.content).content];
  if (texts.some((text) => refusedByPerson.test(text))) return "person";
  return texts.some((text) => refusedByRule.test(text)) ? "rule" : undefined;
}
