import type { Caller } from "../auth/caller.ts";
import { accessForNew, checkAppend, requireRole, writingRoles } from "../auth/permissions.ts";
import { isKind, TrajectoryError } from "../base/errors.ts";
import { newId, newSalts } from "../base/ids.ts";
import { limits } from "../base/limits.ts";
import { genesisHash } from "../events/chain.ts";
import type { Access, Head } from "../events/event.ts";
import { explainIssues, nameSchema } from "../events/event-schema.ts";
import { eventTooLarge, type IncomingEvent } from "../events/incoming.ts";
import type { LogRecord } from "../events/record.ts";
import type { Backends } from "../ports/backends.ts";
import type { Commit } from "../ports/commits.ts";
import { backoffMs } from "../ports/documents.ts";
import type { Redactor } from "../redaction/redactor.ts";
import { Summary } from "../session/summary.ts";
import { AppendQueue, sessionBusy } from "./append-queue.ts";
import type { Committer } from "./committer.ts";
import { sessionPurged } from "./errors.ts";
import { type RememberedHead, RememberedHeads } from "./heads.ts";
import type { SessionIndexes } from "./indexes.ts";
import { withoutErasedParts } from "./late-parts.ts";
import { type Plan, type PreparedEvent, planAppend, type Receipt } from "./plan.ts";
import type { LogReader } from "./reader.ts";

export interface AppendRequest {
  sessionId: string;
  caller: Caller;
  events: readonly IncomingEvent[];
  expectedSeq?: number;
  /**
   * The head's seq as the client last saw it. It is only a hint: it decides whether the writer reads the head
   * before its first put, and never becomes a head itself. So a wrong one costs a read or a collision, no more.
   */
  seenSeq?: number;
  /** For a session that this append creates. */
  owner?: string;
  project?: string;
  /**
   * Takes the place of the usual permission check on a session that exists, and throws to refuse. It is
   * asked again whenever the head moves, and the events go in only directly after a head that it passed.
   */
  guard?: (head: Commit | undefined) => void | Promise<void>;
}

export interface AppendResult {
  events: Receipt[];
  head: Head;
}

/** Where new sessions are made known, so that lists show them and repair can find them. */
export interface SessionRegistry {
  /** Called before a session's first put, so that no stored session is ever missing from the registry. */
  reserve(sessionId: string): Promise<void>;
  /** Called after that put, so that the session is listed at once. */
  announce(commit: Commit, summary: Summary): Promise<void>;
}

export interface WriterParts {
  backends: Pick<Backends, "clock" | "control" | "random">;
  reader: LogReader;
  indexes: SessionIndexes;
  committer: Committer;
  catalog: SessionRegistry;
  /** Called after each append's put and before its answer, for what cannot wait for the log table's stream. */
  onCommit?: (commit: Commit, records: readonly LogRecord[]) => Promise<void>;
  redact: Redactor;
}

/** A request after redaction, with the ids and timestamps that must stay the same in every attempt. */
interface PreparedRequest extends AppendRequest {
  events: PreparedEvent[];
  /** The ids that the client chose, and the targets of its restores. Ids that the server made cannot be in the log. */
  lookups: string[];
}

export const headOf = (commit: Commit | undefined): Head => ({
  seq: commit?.last ?? 0,
  hash: commit?.hash ?? genesisHash,
});

/**
 * Appends a batch as one commit, with one put on the condition that its slot is empty. A slot is a key of the log
 * table: the session's id and the seq after the head. If another writer has filled the slot, the put collides, and
 * this writer reads the new head and tries again.
 */
export class LogWriter {
  readonly #heads: RememberedHeads;
  readonly #queue: AppendQueue;

  constructor(private readonly parts: WriterParts) {
    this.#heads = new RememberedHeads(parts.backends.clock);
    this.#queue = new AppendQueue(parts.backends.clock);
  }

  async append(request: AppendRequest): Promise<AppendResult> {
    const { clock, random } = this.parts.backends;
    requireRole(request.caller, writingRoles, "append events");
    const deadline = clock.now() + limits.appendMsMax;
    const prepared = this.#prepare(request);
    return this.#queue.run(request.sessionId, async () => {
      for (let attempt = 0; clock.now() <= deadline; attempt++) {
        const result = await this.#attempt(prepared, attempt === 0, deadline);
        if (result) return result;
        if (attempt > 0) await clock.sleep(backoffMs(Math.min(attempt, 4), random));
      }
      throw sessionBusy(request.sessionId);
    });
  }

  #prepare(request: AppendRequest): PreparedRequest {
    const { backends, redact } = this.parts;
    const now = backends.clock.now();
    const saltAt = newSalts(request.events.length, backends.random);
    const events = request.events.map((event, index): PreparedEvent => {
      const data = redact(event.dataJson);
      const origin = event.originJson === undefined ? undefined : redact(event.originJson);
      const kinds = origin ? [...new Set([...data.kinds, ...origin.kinds])] : data.kinds;
      // A mask can be longer than its secret, and every record must fit in a page.
      if (kinds.length > 0 && Buffer.byteLength(data.json + (origin?.json ?? "")) > limits.recordBytesMax) {
        throw eventTooLarge(index, "is too large once its secrets are masked");
      }
      return {
        type: event.type,
        parentId: event.parentId,
        toEvent: event.toEvent,
        project: event.project,
        verified: event.verified,
        id: event.id ?? newId("evt", backends.random),
        timestamp: event.timestamp ?? now,
        // The ruling is added after masking, which could take its digest for a secret.
        dataJson: event.ruling
          ? `${data.json.slice(0, -1)},"guard":${JSON.stringify(event.ruling)}}`
          : data.json,
        sentJson: event.dataJson,
        originJson: origin?.json,
        redacted: kinds.length > 0 ? kinds : undefined,
        salt: saltAt(index),
      };
    });
    const named = [...request.events.map(({ id }) => id), ...request.events.map(({ toEvent }) => toEvent)];
    const lookups = named.filter((id) => id !== undefined);
    return { ...request, events, lookups };
  }

  /** Gets the head, plans the records and puts the commit. Undefined means: try again, from a fresh head. */
  async #attempt(
    request: PreparedRequest,
    isFirst: boolean,
    deadline: number,
  ): Promise<AppendResult | undefined> {
    const { backends, committer, indexes, catalog } = this.parts;
    const { sessionId } = request;
    const known = this.#heads.get(sessionId);
    const remembered = isFirst && known && !isLikelyStale(known, request.seenSeq) ? known : undefined;
    const { head, contended } = remembered ?? (await this.#readHead(request, known));

    // A remembered head may be stale, and only a successful put shows that it was not. So if planning from one gives
    // a refusal or only duplicates, that outcome is dropped, and the next attempt works it out from a fresh head.
    const plan = await this.#plan(request, head).catch((error: unknown) => {
      if (!remembered || isKind(error, "unavailable", "overloaded")) throw error;
    });
    if (!plan || (remembered && plan.records.length === 0)) return undefined;
    if (head && plan.records.length === 0) return this.#result(plan, head);

    if (!head) await catalog.reserve(sessionId);
    const commit = await committer.prepare(head, plan.access, plan.records);
    const putAt = backends.clock.now();
    // After a long freeze, the slot may have been filled and emptied again, so that the put would not collide.
    if (putAt > deadline + limits.headTrustMs || !(await committer.put(commit))) return undefined;
    this.#heads.set({ head: commit, seenAt: putAt, contended });
    indexes.learn(sessionId, plan.records);
    if (!head) await catalog.announce(commit, Summary.of(sessionId, plan.records));
    await this.parts.onCommit?.(commit, plan.records);
    return this.#result(plan, commit);
  }

  async #readHead(
    { sessionId, lookups }: PreparedRequest,
    known: RememberedHead | undefined,
  ): Promise<{ head?: Commit; contended: boolean }> {
    const { backends, reader } = this.parts;
    const seenAt = backends.clock.now();
    // The id check needs the commits that other processes have added, and one query can bring them with the head.
    const head =
      known && lookups.length > 0
        ? await reader.headWithTail(sessionId, known.head.last)
        : await reader.head(sessionId);
    const contended = known !== undefined && known.head.last !== head?.last;
    if (head) this.#heads.set({ head, seenAt, contended });
    return { head, contended };
  }

  async #plan(request: PreparedRequest, head: Commit | undefined): Promise<Plan & { access: Access }> {
    const { backends, indexes } = this.parts;
    const { sessionId, caller, events, expectedSeq, guard } = request;
    if (guard) await guard(head);
    else if (head)
      checkAppend(
        caller,
        head,
        events.map(({ type }) => type),
      );
    if (head?.body.kind === "tombstone") throw sessionPurged(sessionId);

    const access =
      head?.access ?? accessForNew(caller, { owner: request.owner, project: namedProject(request) });
    const find = async (ids: string[]): Promise<ReadonlyMap<string, LogRecord>> =>
      head ? indexes.find(head, ids) : new Map();
    const stored = await find(request.lookups);
    const plan = planAppend({
      sameData: this.parts.redact.sameData,
      sessionId,
      events: head?.lastErasure ? await withoutErasedParts(events, stored, find) : events,
      actor: caller.actor,
      headSeq: head?.last ?? 0,
      receivedAt: Math.max(backends.clock.now(), head?.writtenAt ?? 0),
      stored,
      opening: head ? undefined : { access, id: newId("evt", backends.random) },
    });
    // A retry of an append that went in is no conflict, although the head has moved.
    if (expectedSeq !== undefined && expectedSeq !== headOf(head).seq && plan.records.length > 0) {
      throw unexpectedSeq(expectedSeq, headOf(head));
    }
    return { ...plan, access };
  }

  /** The answer to an append. A duplicate's receipt says so if a restore has abandoned the original. */
  async #result({ receipts }: Plan, head: Commit): Promise<AppendResult> {
    if (head.lastRestore === 0 || !receipts.some(({ duplicate }) => duplicate))
      return { events: receipts, head: headOf(head) };
    const line = await this.parts.indexes.line(head);
    const events = receipts.map(
      (receipt): Receipt => (line.has(receipt.seq) ? receipt : { ...receipt, restoredAway: true }),
    );
    return { events, head: headOf(head) };
  }
}

/**
 * Whether to read the head rather than put after the remembered one. A put that collides is billed like any other,
 * and costs five times as much as a read. Without a hint, the best guess is that things are as they last were.
 */
function isLikelyStale({ head, contended }: RememberedHead, seenSeq: number | undefined): boolean {
  return seenSeq === undefined ? contended : seenSeq > head.last;
}

function namedProject({ project, events }: PreparedRequest): string | undefined {
  const named = nameSchema.optional().safeParse(project ?? events[0]?.project);
  if (named.success) return named.data;
  throw new TrajectoryError(
    "invalid",
    "invalid_event",
    `Event 1: data.project: ${explainIssues(named.error)}.`,
    { index: 0 },
  );
}

function unexpectedSeq(expectedSeq: number, head: Head): TrajectoryError {
  return new TrajectoryError(
    "conflict",
    "unexpected_seq",
    `The session's head is at seq ${head.seq}, not ${expectedSeq}. Read what is new, then decide whether to send again.`,
    { head },
  );
}
