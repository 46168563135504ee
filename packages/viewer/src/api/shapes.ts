/** The types of the server's answers. Only types are imported, so none of the server's code enters the page. */
import type { Head, ReadEvent } from "@trajectory/core/events";

export type { Caller, KeyInfo } from "@trajectory/core/auth";
export type { CostOfRuns, RunCost } from "@trajectory/core/cost";
export type { SessionInfo, TeamStats, WaitingApproval } from "@trajectory/core/derived";
export type { ReadEvent } from "@trajectory/core/events";
export type { DownloadableFile, ExportView } from "@trajectory/core/exports";
export type { Report } from "@trajectory/core/report";
export type { State } from "@trajectory/core/session";

export interface EventPage {
  events: ReadEvent[];
  nextCursor: string | null;
  head: Head;
}
