import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ReadEvent, SessionInfo } from "../api/shapes.ts";

/** What a row needs to know of the session around it, and what it may do there. */
export interface SessionScope {
  session: SessionInfo;
  /** The agent that the session's config names. */
  recordedBy: string | undefined;
  /** Ids of the requests that wait for a decision. */
  pending: ReadonlySet<string>;
  /** Ids of the calls that have no result. */
  unanswered: ReadonlySet<string>;
  /** Shows what the model had been sent when it wrote an event. */
  showContext(event: ReadEvent): void;
  /** Absent when the caller may not. */
  fork?(event: ReadEvent): void;
  restore?(event: ReadEvent): void;
  erase?(event: ReadEvent): void;
}

export const SessionContext = createContext<SessionScope | undefined>(undefined);

export function useSessionScope(): SessionScope {
  const scope = useContext(SessionContext);
  if (!scope) throw new Error("A session's rows need a SessionContext around them.");
  return scope;
}
