/**
 * A model call's span repeats its prompt. If that prompt came from the log itself, because someone used `send` and
 * an agent that follows the session passed it to a traced model, storing it again would make one message two.
 */
import { asObject, parseJson } from "@trajectory/core";
import { type Caller, mayRead } from "@trajectory/core/auth";
import type { IncomingEvent } from "@trajectory/core/events";
import type { Log } from "@trajectory/core/log";
import type { Commit } from "@trajectory/core/ports";
import type { Redactor } from "@trajectory/core/redaction";
import { contentText } from "@trajectory/core/session";

/** How far back a prompt is looked for. A turn's first span is exported within seconds of its prompt. */
const recentRecords = 100;
const markerName = "prompt_seen";

const isFromSpan = (id: string | undefined): id is string => id?.startsWith("otlp:input:") === true;
/** Frameworks join and trim a message's parts in their own ways, so white space is not compared. */
const comparable = (text: string): string => text.replace(/\s+/g, " ").trim();

/** User messages that follow one another with no answer between them, and so reach a model together. */
interface Turn {
  /** `sent` is false for a message that one of this session's own spans wrote. */
  messages: { id: string; text: string; sent: boolean }[];
  answered: boolean;
}

/**
 * Replaces each span's prompt that the session already has with a `custom` event that names the stored message.
 * The replacement keeps the prompt's id, so a retried span gets the same treatment however the log has grown.
 */
export async function replaceKnownPrompts(
  events: IncomingEvent[],
  sessionId: string,
  { log, caller, redact }: { log: Log; caller: Caller; redact: Redactor },
): Promise<IncomingEvent[]> {
  const prompts = new Map(
    events.flatMap(({ id, type, dataJson }) =>
      type === "user.message" && isFromSpan(id) ? [[id, dataJson] as const] : [],
    ),
  );
  const head = prompts.size > 0 ? await log.head(sessionId) : undefined;
  // The append that follows refuses such a session, and says why.
  if (!head || head.body.kind === "tombstone" || !mayRead(caller, head)) return events;

  const markers = new Map<string | undefined, string>();
  for (const [id, record] of await log.indexes.find(head, [...prompts.keys()])) {
    if (record.header.type === "custom") markers.set(id, record.dataJson);
    prompts.delete(id);
  }
  if (prompts.size > 0) {
    const { turns, seen } = await recentTurns(log, head);
    for (const [id, dataJson] of prompts) {
      // The stored message is masked, so the prompt is compared masked too.
      const { content, attachments } = asObject(parseJson(redact(dataJson).json));
      const messageIds = attachments ? [] : storedAs(comparable(contentText(content)), turns, seen);
      if (messageIds.length > 0) markers.set(id, JSON.stringify({ name: markerName, messageIds }));
      for (const messageId of messageIds) seen.add(messageId);
    }
  }
  return events.map((event) => {
    const dataJson = markers.get(event.id);
    return dataJson ? { id: event.id, type: "custom", timestamp: event.timestamp, dataJson } : event;
  });
}

/** The recent turns of the active line that hold a sent message, and the ids of messages that spans have repeated. */
async function recentTurns(log: Log, head: Commit): Promise<{ turns: Turn[]; seen: Set<unknown> }> {
  let turns: Turn[] = [];
  const seen = new Set<unknown>();
  const range = { first: Math.max(1, head.last - recentRecords + 1), last: head.last };
  for await (const block of log.marked(head, range)) {
    for (const { record, inherited, restoredAway } of block) {
      const { id, type } = record.header;
      const last = turns.at(-1);
      if (restoredAway) continue;
      if (type === "user.message") {
        const text = comparable(contentText(record.event.data.content));
        const message = { id, text, sent: inherited || !isFromSpan(id) };
        if (last && !last.answered) last.messages.push(message);
        // Once spans have written a later prompt, none is still to come for the turns before it.
        else turns = [...(message.sent ? turns : []), { messages: [message], answered: false }];
      } else if (type === "agent.message") {
        // What the parent answered before the fork is history, and no span of the fork repeats it as new.
        if (inherited) turns = [];
        else if (last) last.answered = true;
      } else if (type === "custom" && isFromSpan(id) && !inherited) {
        for (const messageId of [record.event.data.messageIds].flat()) seen.add(messageId);
      }
    }
  }
  return { turns: turns.filter(({ messages }) => messages.some(({ sent }) => sent)), seen };
}

/**
 * The ids of the stored messages that a prompt repeats: one message, or a whole turn that a framework joined.
 * An answered turn is matched only until spans have repeated it, since a person may well say the same thing again.
 * It is matched at all because an agent can record its answer before its spans are exported.
 */
function storedAs(text: string, turns: Turn[], seen: Set<unknown>): string[] {
  for (const { messages, answered } of turns) {
    if (answered && messages.every(({ id, sent }) => !sent || seen.has(id))) continue;
    const same = messages.filter((message) => message.text === text);
    const match = same.find(({ id }) => !seen.has(id)) ?? same[0];
    if (match) return [match.id];
    if (messages.map((message) => message.text).join(" ") === text) return messages.map(({ id }) => id);
  }
  return [];
}
