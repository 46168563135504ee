/** The server's own types. Only types: none of its code comes into the page. */
import type { Head, ReadEvent } from "../../../core/src/events/event.ts";

export type { Caller, KeyInfo } from "../../../core/src/auth/caller.ts";
export type { WaitingApproval } from "../../../core/src/catalog/queries.ts";
export type { SessionInfo } from "../../../core/src/catalog/session.ts";
export type { ReadEvent } from "../../../core/src/events/event.ts";
export type { DownloadableFile, ExportView } from "../../../core/src/exports/views.ts";
export type { Report } from "../../../core/src/report/schema.ts";
export type { State } from "../../../core/src/state/line-state.ts";
export type { TeamStats } from "../../../core/src/stats/query.ts";

export interface EventPage {
  events: ReadEvent[];
  nextCursor: string | null;
  head: Head;
}
