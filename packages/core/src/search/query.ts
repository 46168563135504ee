import type { EventType } from "../events/event.ts";
import type { Period } from "../events/period.ts";
import type { CallOutcome } from "../session/vocabulary/words.ts";

/** An event must meet every condition that is given. Check a `regex` and a `path` with `patterns/` first. */
export interface SearchQuery {
  /** Text in the event's id or data, in any case. */
  q?: string;
  regex?: string;
  types?: readonly EventType[];
  /** By the event's own timestamp. */
  period?: Period;
  project?: string;
  owner?: string;

  // Of the call that the event belongs to.
  tool?: string;
  /** Text in one of its command lines, in any case. */
  command?: string;
  /** A glob for a file that it reads or writes. */
  path?: string;
  outcome?: CallOutcome;

  /** Finds an inherited event in every fork that holds a copy, and not just once. */
  copies?: boolean;
}

export interface Hit {
  sessionId: string;
  seq: number;
  eventId: string;
  type: EventType;
  timestamp: number;
  actor: string;
  /** One line around the match, with control characters spelled out. */
  excerpt: string;
  /** The session's. */
  title: string | null;
  project: string;
  owner: string;
  inherited?: true;
  restoredAway?: true;
  /** On an overflow event: the id of the event whose content it carries. */
  partOf?: string;
  /** The call's, if the query has a condition on calls. */
  tool?: string;
  outcome?: CallOutcome;
}
