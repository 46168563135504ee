import type { Cost } from "../../cost/cost.ts";
import type { Head } from "../../events/event.ts";
import type { Counters } from "../../session/counters.ts";
import type { SummaryData } from "../../session/summary.ts";
import { type CatalogEntry, type Listing, type Status, statusAt } from "../entry.ts";

export interface CostWithSubagents extends Cost {
  /** How many subagents' sessions are added, at any depth. */
  subagents: number;
  /** False if there were too many to add them all. */
  complete: boolean;
}

/** A session as the API shows it. */
export interface SessionInfo {
  id: string;
  title: string | null;
  project: string;
  owner: string;
  status: Status;
  parentId: string | null;
  relation: NonNullable<SummaryData["relation"]> | null;
  preview: string | null;
  eventCount: number;
  sizeBytes: number;
  createdAt: number;
  updatedAt: number;
  startedAt: number;
  head: Head;
  pendingApprovals: number;
  counters: Counters;
  /** Present if any of its own events were. What they held is missing from `counters` and `cost`. */
  erasedEvents?: number;
  sealedSeq: number;
  hold: boolean;
  /** Left out only of the sessions that are listed for a purge. */
  cost?: Cost;
  /** Present if asked for. */
  costWithSubagents?: CostWithSubagents;
}

export function sessionInfo(entry: CatalogEntry, listing: Listing): SessionInfo {
  const { access, head, summary } = listing;
  return {
    id: entry.id,
    title: summary.title ?? null,
    project: access.project,
    owner: access.owner,
    status: statusAt(entry, head.seq),
    parentId: summary.parentId ?? null,
    relation: summary.relation ?? null,
    preview: summary.preview ?? null,
    eventCount: head.seq,
    sizeBytes: listing.sizeBytes,
    createdAt: summary.createdAt,
    updatedAt: listing.updatedAt,
    startedAt: summary.startedAt,
    head,
    pendingApprovals: listing.pendingApprovals,
    counters: listing.counters,
    erasedEvents: summary.erased,
    sealedSeq: entry.sealedSeq ?? 0,
    hold: entry.hold ?? false,
  };
}
