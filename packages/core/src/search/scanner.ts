import { isKind, type TrajectoryError } from "../base/errors.ts";
import type { Listed } from "../derived/catalog/catalog.ts";
import { inPeriod, overlapsPeriod } from "../events/period.ts";
import type { LogRecord } from "../events/record.ts";
import { sizeOf } from "../log/block.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { type Classify, classifier } from "../session/action.ts";
import { CallFilter } from "./calls.ts";
import type { Copies } from "./copies.ts";
import type { Hit, SearchQuery } from "./query.ts";
import { excerptOf, gistOf, TextFilter } from "./text.ts";

export type SearchParts = Pick<Runtime, "backends" | "config" | "log" | "catalog" | "segments">;

/** A larger session is searched in slices of about this size. */
export const sliceBytes = 8 * 1024 * 1024;
/** Events of one slice whose calls are looked up together. */
const joinedAtOnceMax = 2000;

/** What a search found in one stretch of a session. */
export interface Slice {
  hits: Hit[];
  /** The last seq that it covers. */
  through: number;
  /** Whether the session goes on after that. */
  more: boolean;
  /** Why it may lack hits. */
  problem?: TrajectoryError;
  purged?: true;
}

/** What a request allows each of its slices. */
export interface Allowance {
  hitsMax: number;
  /** A slice ends early at this time, but never before its first record. */
  deadline: number;
  /** Set once the page is decided. A slice then ends as soon as it can, and is thrown away. */
  closed: boolean;
}

/** A hit that has yet to meet the conditions on calls, and the seq of the event that is to meet them. */
type Candidate = [hit: Hit, subject: number];

/** Searches single sessions. It reads each one's head from the log, and takes only hints from the catalog. */
export class Scanner {
  readonly #classify: Classify;
  readonly #text: TextFilter;
  readonly #calls: CallFilter;

  constructor(
    private readonly parts: SearchParts,
    private readonly query: SearchQuery,
    private readonly copies: Copies,
    private readonly allowance: Allowance,
  ) {
    this.#classify = classifier(parts.config.report);
    this.#text = new TextFilter(parts.log, query);
    this.#calls = new CallFilter(parts.log, this.#classify, query, !this.#text.isSet && !query.types);
  }

  /** The slice of a session that starts at the seq `from`. */
  async slice(session: Listed, from: number): Promise<Slice> {
    const nothing = { hits: [], through: from - 1, more: false };
    try {
      const first = Math.max(from, this.#outsidePeriod(session) + 1);
      const head = await this.#head(session, first);
      if (!head || head.body.kind === "tombstone") return { ...nothing, purged: true };
      const { candidates, ...slice } = await this.#scan(session, head, first);
      const { hits, problem } = await this.#confirm(head, candidates);
      return { ...slice, hits, problem: slice.problem ?? problem };
    } catch (error) {
      if (isKind(error, "gone")) return { ...nothing, purged: true };
      if (isKind(error, "corrupt", "unsupported")) return { ...nothing, problem: error };
      throw error;
    }
  }

  /** How many of a session's first records the catalog has seen, if none of those is in the period. */
  #outsidePeriod({ entry: { listing } }: Listed): number {
    const { timestamps, relation } = listing.summary;
    // The catalog's times leave out what a fork inherited.
    if (!timestamps || relation === "fork") return 0;
    return overlapsPeriod(this.query.period ?? {}, ...timestamps) ? 0 : listing.head.seq;
  }

  async #head({ entry: { id, archivedSeq = 0 } }: Listed, first: number): Promise<Commit | undefined> {
    const { log, segments } = this.parts;
    if (archivedSeq < first) return first === 1 ? log.reader.headWithStart(id) : log.head(id);
    const [head] = await Promise.all([log.head(id), segments.lookInArchive(id)]);
    return head;
  }

  async #scan(
    session: Listed,
    head: Commit,
    first: number,
  ): Promise<Omit<Slice, "hits"> & { candidates: Candidate[] }> {
    const { allowance } = this;
    const { clock } = this.parts.backends;
    const candidatesMax = this.#calls.isSet ? joinedAtOnceMax : allowance.hitsMax;
    const candidates: Candidate[] = [];
    let through = Math.min(first - 1, head.last);
    let bytes = 0;
    const soFar = () => ({ candidates, through, more: through < head.last });
    const mustEnd = (): boolean => allowance.closed || clock.now() > allowance.deadline;
    try {
      for await (const block of this.parts.log.reader.blocks(head, { first, last: head.last })) {
        if (!block.lines || this.#text.sieve(block.lines)) {
          for (const record of block.records) {
            if (record.seq <= through || record.seq > head.last || !this.#mayMatch(record)) continue;
            const candidate = await this.#candidate(session, head, record);
            through = record.seq;
            if ((candidate && candidates.push(candidate) === candidatesMax) || mustEnd()) return soFar();
          }
        }
        through = Math.min(block.last, head.last);
        bytes += block.lines?.length ?? sizeOf(block.records);
        if (bytes >= sliceBytes || mustEnd()) break;
      }
      return soFar();
    } catch (error) {
      if (!isKind(error, "corrupt", "unsupported")) throw error;
      // Where the error says how far the damage goes, the search goes on behind it.
      const { last } = error.extra;
      if (typeof last !== "number" || last <= through) return { ...soFar(), more: false, problem: error };
      through = Math.min(last, head.last);
      return { ...soFar(), problem: error };
    }
  }

  /** The tests that need no other record. The quickest come first. */
  #mayMatch(record: LogRecord): boolean {
    const { types, period } = this.query;
    if (!this.#text.sieve(record.bytes)) return false;
    const { type, timestamp } = record.header;
    if (period && !inPeriod(period, timestamp)) return false;
    // A custom event may carry the content of an event of any type.
    return !types || types.includes(type) || (type === "custom" && this.#text.isSet);
  }

  async #candidate(session: Listed, head: Commit, record: LogRecord): Promise<Candidate | undefined> {
    const { types, copies } = this.query;
    if (this.#calls.isSet && !this.#calls.mayList(record)) return undefined;
    const match = this.#text.isSet ? await this.#text.match(head, record) : undefined;
    if (this.#text.isSet && !match) return undefined;
    const { seq, id, type, timestamp, sessionId } = record.header;
    const subject = (match?.whole ?? record).header;
    if (types && !types.includes(type) && !types.includes(subject.type)) return undefined;
    const inherited = sessionId !== head.sessionId;
    if (inherited && !copies && (await this.copies.isShownElsewhere(record, session.cursor)))
      return undefined;

    const { title, preview } = session.entry.listing.summary;
    const hit: Hit = {
      sessionId: head.sessionId,
      seq,
      eventId: id,
      type,
      timestamp,
      actor: record.event.actor,
      excerpt: excerptOf(match ?? gistOf(record, this.#classify)),
      title: title ?? preview ?? null,
      project: head.access.project,
      owner: head.access.owner,
      inherited: inherited || undefined,
      partOf: match?.whole?.header.id,
    };
    return [hit, subject.seq];
  }

  async #confirm(head: Commit, candidates: Candidate[]): Promise<Pick<Slice, "hits" | "problem">> {
    const unwanted = (): boolean => this.allowance.closed;
    if (candidates.length === 0 || unwanted()) return { hits: [] };
    const subjects = candidates.map(([, subject]) => subject);
    const selection = this.#calls.isSet ? await this.#calls.select(head, subjects, unwanted) : undefined;
    const calls = selection?.calls;
    const line = await this.parts.log.indexes.line(head);
    const hits = candidates
      .filter(([, subject]) => !calls || calls.has(subject))
      .map(([hit, subject]) => ({
        ...hit,
        ...calls?.get(subject),
        restoredAway: !line.has(hit.seq) || undefined,
      }));
    return { hits, problem: selection?.problem };
  }
}
