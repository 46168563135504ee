import type { JsonObject } from "@trajectory/core";
import { stringifyJson } from "@trajectory/core";
import type { RecordedEvent } from "@trajectory/core/events";
import type { Damage, SessionEvent } from "./imported.ts";
import type { Resumption } from "./resume/mark.ts";

/** One JSON object of a file: a line, an element of an array, or a whole document. */
export interface Row {
  line: number;
  text: string;
  value: JsonObject;
}

export interface EventItem {
  kind: "event";
  /** The row whose reading produced it. Lines never decrease, so a follower can resume by them. */
  line: number;
  sessionId: string;
  id: string;
  type: string;
  /** The event as it is sent. */
  json: string;
  /** The file holds this very event, so no release can have read it differently. */
  verbatim?: true;
  /** The log has given no time so far, so the server will use the present one. */
  untimed?: boolean;
  /** Where the agent was working, if its log says. */
  cwd?: string;
  /** This is the point at which an exported session was forked from the one before it in the file. */
  forks?: { sessionId: string; afterEvent: string };
  /** A lookup showed that the session holds this event already, so it is a duplicate and is not to be sent. */
  stored?: boolean;
}

/** Asks for the stored events of these sessions before the next item is read. Unanswered, they count as new. */
export interface Lookup {
  sessionIds: string[];
  takeStored(sessionId: string, events: AsyncIterable<RecordedEvent>): Promise<void>;
}

export type DamageItem = { kind: "damage" } & Damage;
export type Item = EventItem | DamageItem | ({ kind: "lookup"; line: number } & Lookup);

/** What is known about a file from outside it. */
export interface Context {
  fileName: string;
  /** Record into this session, whatever the file says. */
  session?: string;
  /** The file belongs to a subagent of a session that was given this id. */
  rootSession?: string;
  /** Rows that an older transcript holds too, by `eventIdOf("row", uuid)`, and that transcript's session. */
  copiedRows?: ReadonlyMap<string, string>;
  /** For a Claude Code subagent's file: the `answerKey` of each assistant's row in its parent's transcript. */
  parentAnswers?: ReadonlySet<string>;
  /** The log of this one's parent continues a session, which is therefore the parent. */
  resumedParent?: Resumption;
}

export interface Mapper {
  /** Called before `read` with the same row, in a format whose events depend on what a session already holds. */
  prepare?(row: Row): Lookup | undefined;
  read(row: Row): void;
  /** Called at the end of an imported file. A file that is being followed has no end. */
  end?(): void;
}

export type Sink = (item: Item) => void;

export interface Format {
  name: string;
  recognizes(value: JsonObject): boolean;
  /** `opening` is the first row that `recognizes` accepted. The mapper is then given every row, from the first. */
  open(opening: Row, context: Context, sink: Sink): Mapper;
}

export function eventItem({ sessionId, event }: SessionEvent, line: number, cwd?: string): EventItem {
  return {
    kind: "event",
    line,
    sessionId,
    id: event.id,
    type: event.type,
    json: stringifyJson(event),
    untimed: event.timestamp === undefined,
    cwd,
  };
}
