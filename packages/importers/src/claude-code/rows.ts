import { asArray, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { digest } from "../ids.ts";
import { messageData } from "../transcript.ts";

/** The model named on text that Claude Code made up itself. */
export const synthetic = "<synthetic>";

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

/** The content of a row in the user's role, and whether a person is its source. */
function userContent(row: JsonObject): { content: Json; human: boolean } | undefined {
  const attachment = asObject(row.attachment);
  const queued = attachment.type === "queued_command";
  const content = queued
    ? attachment.prompt
    : row.type === "user"
      ? asObject(row.message).content
      : undefined;
  const origin = asObject(row.origin ?? attachment.origin).kind ?? "human";
  const generated = row.isMeta || attachment.isMeta || row.isCompactSummary || row.isSidechain;
  const human = !generated && origin === "human" && (attachment.commandMode ?? "prompt") === "prompt";
  return content === undefined ? undefined : { content, human };
}

/** What a row in the user's role is: a person's prompt, a slash command, or text that Claude Code added. */
export function userRowOf(
  row: JsonObject,
): { kind: "prompt" | "context"; content: Json } | { kind: "command"; content: string } | undefined {
  const { content, human } = userContent(row) ?? {};
  if (content === undefined) return undefined;
  const text = messageData(content).content;
  if (human && !notice.test(text) && !isOnlyReminder(text)) return { kind: "prompt", content };
  const command = human && typedCommand(text);
  return command ? { kind: "command", content: command } : { kind: "context", content };
}

/** What a slash command printed, which Claude Code writes as a user's row or as a system row. */
export function isCommandOutput(row: JsonObject): boolean {
  return /^\s*<local-command-stdout>/.test(messageData(row.content ?? asObject(row.message).content).content);
}

/** Output shows that a command stayed local, except for these, which confirm and then go on to the model. */
export const goesOnAfterOutput = (command: string): boolean =>
  /^\/(?:goal|plan) (?!(?:clear|open)$)/.test(command);

/** A slash command as it was typed, from the tags that Claude Code wraps it in. */
export function typedCommand(text: string): string | undefined {
  if (!/^\s*<command-/.test(text)) return undefined;
  const inTag = (tag: string): string => {
    const [start, end] = [text.indexOf(`<${tag}>`), text.lastIndexOf(`</${tag}>`)];
    return start >= 0 && end > start ? text.slice(start + tag.length + 2, end).trim() : "";
  };
  const name = inTag("command-name");
  return name ? `/${name.replace(/^\//, "")} ${inTag("command-args")}`.trim() : undefined;
}

export function blocksOf(row: JsonObject): JsonObject[] {
  const { content } = asObject(row.message);
  return typeof content === "string" ? [{ type: "text", text: content }] : asArray(content).map(asObject);
}

/** Identifies an assistant's row in any file that repeats it. A copy may have another uuid and request id. */
export function answerKey(row: JsonObject): string | undefined {
  const [{ id, text, type } = {}] = blocksOf(row);
  const response = row.type === "assistant" && asString(asObject(row.message).id);
  return response ? digest([response, id ?? text ?? type]) : undefined;
}

function isOnlyReminder(text: string): boolean {
  const [trimmed, close] = [text.trim(), "</system-reminder>"];
  return trimmed.startsWith("<system-reminder>") && trimmed.indexOf(close) === trimmed.length - close.length;
}
