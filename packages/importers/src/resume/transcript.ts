import { asArray, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import type { Sink } from "../format.ts";
import { sessionIdOf } from "../ids.ts";
import type { ImportedEvent } from "../imported.ts";
import { type RestorePoint, Transcript } from "../transcript.ts";
import { type Resumption, resumedEventId } from "./mark.ts";

/** The members of an event's data in which the importers name another event. */
const references = ["toolCallId", "approvalId", "after", "keepFrom", "toEvent"];

/**
 * Writes the events of a log that continues a session. The mappers name events as in any log, and this keeps those
 * names apart from the ones that the session holds already.
 */
export class ResumedTranscript extends Transcript {
  /** The session's own ids for what the log's history repeats. */
  readonly #stored = new Map<string, string>();
  /** Held back until the agent does something, so that a log which holds only history adds nothing. */
  readonly #opening: ImportedEvent[] = [];
  #begun = false;

  constructor(
    private readonly resumption: Resumption,
    sessionId: string,
    sink: Sink,
  ) {
    super(sessionId, sink);
  }

  /** Lets later events name one that the session holds, as `name`. Returns that name. */
  override alias(eventId: string, name = `stored ${eventId}`): string {
    this.#stored.set(name, eventId);
    return name;
  }

  /** The point just after an event that the session holds. */
  storedPoint(eventId: string): RestorePoint {
    return { eventId: this.alias(eventId), config: new Map() };
  }

  /** Called before each row of the agent's own. */
  begin(): void {
    this.#begun = true;
    // The time at which the log was written may be long before the agent took it up.
    for (const event of this.#opening.splice(0)) this.write({ ...event, timestamp: this.place.timestamp });
  }

  protected override write(event: ImportedEvent): void {
    if (!this.#begun) this.#opening.push(event);
    else super.write(event.type === "session.created" ? this.#takeOver(event) : event);
  }

  protected override renamed(event: ImportedEvent): ImportedEvent {
    const data = this.#renamedIn(event.data ?? {});
    return { ...event, id: this.#idOf(event.id), data };
  }

  /** The session exists, so the log's header only changes its config. The earlier system prompt no longer holds. */
  #takeOver({ data, ...event }: ImportedEvent): ImportedEvent {
    const config = { ...asObject(data?.config), agentSessionId: this.resumption.agentSessionId, system: "" };
    return { ...event, type: "session.config_changed", data: { config } };
  }

  #idOf(name: string): string {
    return this.#stored.get(name) ?? resumedEventId(this.resumption, name);
  }

  #renamedIn(data: JsonObject): JsonObject {
    const renamed = { ...data };
    for (const member of references) {
      const name = asString(data[member]);
      if (name) renamed[member] = this.#idOf(name);
    }
    if (data.events)
      renamed.events = asArray(data.events).map(
        (copy) => this.renamed(copy as unknown as ImportedEvent) as Json,
      );
    return renamed;
  }
}

/** What a row that `session resume` wrote says of the event that it repeats. */
export interface HistoryMark {
  eventId?: string;
  /** On a prompt: the event before it, to which the session goes back if the agent takes the prompt back. */
  follows?: string;
}

export function historyMarkOf(mark: Json | undefined): HistoryMark {
  const { eventId, follows } = asObject(mark);
  return { eventId: asString(eventId), follows: asString(follows) };
}

/** The mark in the first row of a Codex or Claude Code log with this id. */
export function resumptionAt(row: JsonObject, agentSessionId: Json | undefined): Resumption | undefined {
  const mark = asObject(row.trajectory);
  const [sessionId, id] = [asString(mark.sessionId), asString(mark.agentSessionId)];
  return sessionId && id && id === agentSessionId ? { sessionId, agentSessionId: id } : undefined;
}

/** The session of one of the agent's own ids. The id of a resumed log stands for the session that it continues. */
export function sessionOfAgent(id: string, resumption: Resumption | undefined): string {
  return sessionIdOf(id === resumption?.agentSessionId ? resumption.sessionId : id);
}
