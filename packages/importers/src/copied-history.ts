import { asObject, type Json, type JsonObject } from "@trajectory/core";
import type { ImportedEvent } from "./imported.ts";
import { Transcript } from "./transcript.ts";

/**
 * Rows that a fork copied from its parent. They are mapped onto this transcript like any others, and the
 * events that result are stored inside one `inherited` event for each row. No report counts those, and
 * `context` shows them, since the fork's model was sent them.
 */
export class CopiedHistory extends Transcript {
  readonly #events: ImportedEvent[] = [];

  constructor() {
    super("", () => {});
  }

  protected override write({ id, type, data = {} }: ImportedEvent): void {
    const { usage, after, ...said } = data;
    // Only a call's anchor is sure to be among the events that are stored.
    if (isConversation(type, data))
      this.#events.push({ id, type, data: type === "tool.call" ? { ...said, after } : said });
  }

  /** Stores what has been mapped from `record` in `transcript`. A row that is no message is stored whole. */
  storeIn(transcript: Transcript, record: Json): void {
    const events = this.#events.splice(0);
    const mapped = events.some(({ type }) => type !== "session.config_changed");
    transcript.keep("inherited", record, {
      record: mapped ? undefined : record,
      events: events.length > 0 ? events : undefined,
    });
  }
}

function isConversation(type: string, data: JsonObject): boolean {
  if (type === "custom") return data.name === "context" || data.name === "compaction";
  if (type === "session.config_changed") return asObject(data.config).system !== undefined;
  return ["user.message", "agent.message", "agent.thinking", "tool.call", "tool.result"].includes(type);
}
