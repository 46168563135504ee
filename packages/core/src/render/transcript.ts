import { stringifyJson } from "../base/json/exact.ts";
import { asString, type Json } from "../base/json/value.ts";
import { preview } from "../base/text.ts";
import type { EventType, RecordedEvent } from "../events/event.ts";
import type { MarkedRecord } from "../events/record.ts";
import { valueText } from "../session/content.ts";
import { outcomeWordOf } from "../session/vocabulary/words.ts";
import { markdownBlock, markdownFence, markdownText } from "./markdown.ts";

const headingCharsMax = 120;
const indentedCharsMax = 64 * 1024;

interface Layout {
  title: string;
  /** The member of `data` that the heading names. */
  subject?: string;
  /** The member that is the step's substance. */
  body?: string;
}

const layouts: Record<EventType, Layout> = {
  "session.created": { title: "Session created" },
  "session.config_changed": { title: "Config changed", body: "config" },
  "user.message": { title: "User", body: "content" },
  "agent.message": { title: "Agent", body: "content" },
  "agent.thinking": { title: "Thinking", body: "content" },
  "tool.call": { title: "Tool", subject: "tool", body: "params" },
  "tool.result": { title: "Result", subject: "status", body: "result" },
  "tool.approval.requested": { title: "Approval requested", subject: "tool", body: "params" },
  "tool.approval.resolved": { title: "Approval", subject: "decision" },
  "session.forked": { title: "Forked", subject: "parentSessionId" },
  "session.restored": { title: "Restored", subject: "toEvent" },
  "error.occurred": { title: "Error", body: "message" },
  custom: { title: "Custom", subject: "name" },
};

/** A session as Markdown, one heading to a step. A result that directly follows its call is part of that step. */
export class Transcript {
  #previous: RecordedEvent | undefined;
  #day = "";

  static title(sessionId: string): string {
    return `# Session: ${markdownText(sessionId)}\n\nTimes are UTC.\n`;
  }

  step(marked: MarkedRecord): string {
    const { event } = marked.record;
    const { title, subject, body } = layouts[event.type];
    const named = outcomeWordOf(event) ?? (subject === undefined ? undefined : asString(event.data[subject]));
    const shown = named && preview(named, headingCharsMax);
    const label = shown ? `${title}: ${markdownText(shown)}` : title;
    const time = new Date(event.timestamp).toISOString();
    const answers =
      event.type === "tool.result" &&
      this.#previous?.type === "tool.call" &&
      this.#previous.id === event.data.toolCallId;
    this.#previous = event;

    const rest = Object.entries(event.data).filter(
      ([name, value]) =>
        name !== body &&
        !(name === subject && value === shown) &&
        !(name === "toolCallId" && answers) &&
        !(Array.isArray(value) && value.length === 0),
    );
    const blocks = [
      answers ? `**${label}**\n` : `## ${time.slice(11, 16)} - ${label}\n`,
      this.#byline(marked, time.slice(0, 10)),
      body === undefined ? "" : substance(event.data[body]),
      rest.map(([name, value]) => `- data.${markdownText(`${name}: ${valueText(value)}`)}\n`).join(""),
    ];
    return `\n${blocks.filter(Boolean).join("\n")}`;
  }

  /** What the server knows of the event. It is a quotation, which no recorded text can become. */
  #byline({ record: { event }, inherited, restoredAway }: MarkedRecord, day: string): string {
    const claims =
      event.type === "tool.approval.resolved" ||
      event.type === "session.forked" ||
      event.data.guard !== undefined;
    const notes = [
      `Event ${event.seq}`,
      event.id,
      event.actor,
      day !== this.#day && day,
      claims && (event.verified ? "verified" : "claimed"),
      event.erased && "erased",
      inherited && `inherited from ${event.sessionId}`,
      restoredAway && "restored away",
      event.redacted && `masked: ${event.redacted.join(", ")}`,
    ];
    this.#day = day;
    return `> ${markdownText(notes.filter(Boolean).join(" · "))}\n`;
  }
}

function substance(value: Json | undefined): string {
  if (value === undefined || value === "") return "";
  if (typeof value === "string") return markdownBlock(value);
  // Indenting multiplies the size of a deeply nested value by its depth.
  const compact = stringifyJson(value);
  return markdownFence(compact.length > indentedCharsMax ? compact : stringifyJson(value, 2), "json");
}
