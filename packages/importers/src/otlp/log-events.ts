import { asObject, asString } from "@trajectory/core";
import { digest, sessionIdOf } from "../ids.ts";
import { timeOf } from "../transcript.ts";
import { agentLogReaders, type LogEvent } from "./agent-logs.ts";
import { countOf, nameOf } from "./attributes.ts";
import { conversationOf, traceSessionId } from "./conventions.ts";
import { speechInLogs } from "./genai-logs.ts";
import { harnessEvents } from "./harness-logs.ts";
import { distinct, type MappedEvent, resourceEvent } from "./mapped.ts";
import type { LogEntry, Read } from "./request.ts";

/**
 * The events of log records, in the order sent. They go to the agent's own session, or to `session` if one is
 * given. The agent's transcript may record the same steps there, so these events have ids of their own, and say
 * `channel: "logs"` so that the report counts each step once.
 */
export function logEvents(entries: readonly LogEntry[], session?: string): Read<MappedEvent> {
  const rejections: string[] = [];
  const spoken = speechInLogs(entries);
  const events = entries.flatMap((entry): MappedEvent[] => {
    const sessionId = session ?? sessionOf(entry);
    if (!sessionId) {
      rejections.push("A log record needs a session.id, a conversation.id or a trace id, to have a session.");
      return [];
    }
    const time = timeOf(entry.attributes["event.timestamp"]) ?? entry.timeMs;
    const own = [...eventsOf(entry), ...(spoken.get(entry) ?? [])].map(
      ({ earlierMs = 0, data, ...event }) => ({
        ...event,
        timestamp: time && (timeOf(time - earlierMs) ?? time),
        data: { ...data, channel: "logs" },
      }),
    );
    if (own.length === 0) return [];
    return [resourceEvent(entry.resource, own[0]?.timestamp), ...own].map((event) => ({
      sessionId,
      event,
      source: entry,
    }));
  });
  return { items: distinct(events), rejections };
}

function sessionOf(entry: LogEntry): string | undefined {
  const thread = nameOf(entry.attributes, "conversation.id");
  return thread
    ? sessionIdOf(thread)
    : (conversationOf(entry) ?? (entry.traceId && traceSessionId(entry.traceId)));
}

/** Claude Code has the full name in the body; Codex has it in `event.name`, and a source line in `eventName`. */
function eventNameOf({ attributes, body, eventName, scope }: LogEntry): string {
  const name = nameOf(attributes, "event.name", "event.type") ?? eventName;
  const text = asString(body) ?? "";
  if (/^claude_code\.\w{1,80}$/.test(text)) return text;
  return name && !name.includes(".") && scope?.includes("claude_code")
    ? `claude_code.${name}`
    : (name ?? "log");
}

function eventsOf(entry: LogEntry): LogEvent[] {
  const { attributes, body, severity, traceId, spanId, scope } = entry;
  const name = eventNameOf(entry);
  const isHarness = "event.type" in attributes && "event.seq" in attributes;
  // DeepSeek Harness sends a row again with each upload, at another observed time, so its id leaves the time out.
  const id = `log:${digest([isHarness ? null : entry.instant, name, body, attributes, spanId ?? null])}`;
  // A fork's first rows are copies of its parent's, and must not count again.
  const inherited = countOf(attributes, "event.seq") < countOf(attributes, "session.seed_length");
  const typed = isHarness
    ? !inherited && harnessEvents(name, asObject(body), id)
    : agentLogReaders.get(name)?.(attributes, id);
  const data = { name, body: body ?? undefined, attributes, severity, scope, traceId, spanId };
  return typed || [{ id, type: "custom", data }];
}
