import { padded } from "../base/ids.ts";
import type { SeqRange } from "../events/timeline.ts";

/** The two prefixes under which the data bucket keeps a folder for each session. Both end in a slash. */
export interface Prefixes {
  base: string;
  archive: string;
}

const rangeName = ({ first, last }: SeqRange): string => `${padded(first)}-${padded(last)}`;

/** Where a session's objects are. */
export class Layout {
  constructor(readonly prefixes: Prefixes) {}

  folder(sessionId: string, part: "commits" | "segments" | "snapshots" | "ids" | "" = ""): string {
    return `${this.prefixes.base}${sessionId}/${part && `${part}/`}`;
  }

  archiveFolder(sessionId: string): string {
    return `${this.prefixes.archive}${sessionId}/`;
  }

  /** The key of a large commit's object. It holds the hash, so that two writers who race for a slot use different keys. */
  commit(sessionId: string, first: number, hash: string): string {
    return `${this.folder(sessionId, "commits")}${padded(first)}-${hash}.jsonl.gz`;
  }

  /**
   * `erasure` is the seq of the newest order whose stubs the segment holds, or 0. Such a segment sorts after the one
   * that it replaces, so a listing that runs meanwhile sees at least one of the two.
   */
  segment(sessionId: string, range: SeqRange, archived: boolean, erasure = 0): string {
    const folder = archived ? this.archiveFolder(sessionId) : this.folder(sessionId, "segments");
    return `${folder}${rangeName(range)}${erasure > 0 ? `.stubs-${padded(erasure)}` : ""}.jsonl.gz`;
  }

  snapshot(sessionId: string, seq: number): string {
    return `${this.folder(sessionId, "snapshots")}${padded(seq)}.json`;
  }

  idChunk(sessionId: string, range: SeqRange): string {
    return `${this.folder(sessionId, "ids")}${rangeName(range)}.ids`;
  }
}

/** The records that a segment's key says it holds, and the newest order that was applied to them. */
export function segmentRange(key: string): (SeqRange & { erasure: number }) | undefined {
  const match = /\/(\d{12})-(\d{12})(?:\.stubs-(\d{12}))?\.jsonl\.gz$/.exec(key);
  return match
    ? { first: Number(match[1]), last: Number(match[2]), erasure: Number(match[3] ?? 0) }
    : undefined;
}

/** The number that the name of a commit object, snapshot or id chunk starts with. */
export function leadingSeq(key: string): number {
  return Number.parseInt(key.slice(key.lastIndexOf("/") + 1), 10);
}
