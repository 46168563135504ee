import type { JsonObject } from "../base/json/value.ts";

export const eventTypes = [
  "session.created",
  "session.config_changed",
  "user.message",
  "agent.message",
  "agent.thinking",
  "tool.call",
  "tool.result",
  "tool.approval.requested",
  "tool.approval.resolved",
  "session.forked",
  "session.restored",
  "error.occurred",
  "custom",
] as const;

export type EventType = (typeof eventTypes)[number];

export const sessionIdPattern = /^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$/;
export const eventIdPattern = /^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$/;

/** The service's own log. No client can spell this id, so none can append to it. */
export const trailId = "_trail";

/** Who a session belongs to. It is fixed by the session's first own record. */
export interface Access {
  owner: string;
  project: string;
  /** On a fork of someone else's session: that session's owner, who may append too. */
  parentOwner?: string;
}

/** An event as a client sends it. */
export interface NewEvent {
  id?: string;
  type: EventType;
  timestamp?: number | string;
  sessionId?: string;
  parentId?: string;
  origin?: JsonObject;
  data?: JsonObject;
}

/** What a record says. */
export interface RecordedEvent {
  seq: number;
  id: string;
  type: EventType;
  timestamp: number;
  /** Where it happened. In a fork, inherited records name an ancestor. */
  sessionId: string;
  receivedAt: number;
  /** On a stub: the digest and the size of the record that was erased. `data` then holds only links to other events. */
  erased?: { sha256: string; bytes: number };
  actor: string;
  parentId?: string;
  /** The server made this record itself: a proposed call's ruling, a decision, or a real fork. */
  verified?: true;
  access?: Access;
  /** On `session.restored`: the `seq` of its target. */
  toSeq?: number;
  /** The kinds of secret that were masked. */
  redacted?: string[];
  /** Random text that is erased with the content, so that the content cannot be guessed from the record's digest. */
  salt?: string;
  origin?: JsonObject;
  data: JsonObject;
}

/** An event as reads return it. */
export interface ReadEvent extends RecordedEvent {
  inherited?: true;
  restoredAway?: true;
}

/** Fields that only the server sets. A client's values for them are ignored. */
export const serverFields = [
  "seq",
  "receivedAt",
  "actor",
  "verified",
  "access",
  "toSeq",
  "redacted",
  "salt",
  "erased",
  "inherited",
  "restoredAway",
] as const;

export interface Head {
  seq: number;
  /** Lowercase hex. */
  hash: string;
}
