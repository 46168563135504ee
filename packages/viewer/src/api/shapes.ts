/** The server's own types. Only types: none of its code comes into the page. */
import type { Head, ReadEvent } from "../../../core/src/events/event.ts";

export type { Caller, KeyInfo } from "../../../core/src/auth/caller.ts";
export type { WaitingApproval } from "../../../core/src/catalog/queries.ts";
export type { SessionInfo } from "../../../core/src/catalog/session.ts";
export type { ReadEvent } from "../../../core/src/events/event.ts";
export type { Report } from "../../../core/src/report/schema.ts";
export type { State } from "../../../core/src/state/line-state.ts";

export interface EventPage {
  events: ReadEvent[];
  nextCursor: string | null;
  head: Head;
}

export interface ExportInfo {
  id: string;
  format: string;
  filter: { from?: number; to?: number; by?: string };
  actor: string;
  status: string;
  createdAt: number;
  progress: { stage: string; done: number; total: number };
  counts?: { events?: number };
  problem?: { detail: string };
}
export interface ExportFile {
  path: string;
  bytes: number;
  url: string;
}
