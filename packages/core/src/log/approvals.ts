import { type Caller, localCaller, serviceCaller } from "../auth/caller.ts";
import { forbidden, inProject, requireRole } from "../auth/permissions.ts";
import { TrajectoryError } from "../base/errors.ts";
import type { RecordedEvent } from "../events/event.ts";
import type { IncomingEvent } from "../events/incoming.ts";
import { LogRecord } from "../events/record.ts";
import { deciderOf, isOverdue, type Ruling, rulingOf } from "../events/ruling.ts";
import type { Line } from "../events/timeline.ts";
import type { Commit } from "../ports/commits.ts";
import { sessionBusy } from "./append-queue.ts";
import { decisionId, requestDecidedBy } from "./decision-id.ts";
import { sessionNotFound } from "./errors.ts";
import type { Log } from "./log.ts";
import { clip } from "./ranges.ts";
import type { AppendResult } from "./writer.ts";

const attemptsMax = 5;
/** Nearly always the first id is free. Each one that is looked up may cost a page of an id chunk. */
const idsPerLookup = 2;

export interface Decision {
  sessionId: string;
  approvalId: string;
  caller: Caller;
  decision: "allowed" | "denied";
  reason?: string;
}

/** Records a verified decision, unless the active line has one. Of several at once, exactly one wins. */
export async function decideApproval(
  log: Log,
  { sessionId, approvalId, caller, decision, reason }: Decision,
): Promise<AppendResult> {
  const opened = await log.open(sessionId, caller);
  requireRole(caller, ["member", "admin"], "decide approvals");
  if (caller.role === "member" && !inProject(caller, opened.access.project)) {
    throw forbidden("A member may decide approvals only in its own projects.");
  }
  const request = await log.indexes.require(opened, approvalId);
  checkRequest(request, caller);
  if (decision === "allowed" && request.event.erased) throw requestErased(approvalId);

  const ruling = rulingOf(request.event);
  const dataJson = JSON.stringify({ approvalId, decision, decidedBy: caller.actor, reason });
  const event = { type: "tool.approval.resolved", dataJson, verified: true, ruling } as const;
  try {
    const outcome = await recordDecision(log, opened, request, {
      caller,
      event,
      expiresAt: ruling?.expiresAt,
    });
    if (outcome instanceof LogRecord) throw alreadyDecided(outcome.event);
    return outcome;
  } catch (error) {
    if (!(error instanceof TooLate && ruling)) throw error;
    throw alreadyDecided(await denyOverdue(log, opened, request, ruling));
  }
}

/** A denial that a rule makes, at once or at the deadline of its request. */
export function ruleDenial(ruling: Ruling, reason: string | undefined, timedOut?: true): IncomingEvent {
  const { approvalId, rule } = ruling;
  const data = {
    approvalId,
    decision: "denied",
    decidedBy: `rule:${rule}`,
    source: "rule",
    reason,
    timedOut,
  };
  return { type: "tool.approval.resolved", dataJson: JSON.stringify(data), verified: true, ruling };
}

/** Denies a request whose deadline has come. Returns the decision that stands, which a person may have made first. */
export async function denyOverdue(
  log: Log,
  head: Commit,
  request: LogRecord,
  ruling: Ruling,
): Promise<RecordedEvent> {
  const event = { ...ruleDenial(ruling, "Nobody answered in time.", true), timestamp: ruling.expiresAt };
  const outcome = await recordDecision(log, head, request, { caller: serviceCaller, event });
  if (outcome instanceof LogRecord) return outcome.event;
  const { id = "" } = outcome.events[0] ?? {};
  return (await log.indexes.require(await log.open(head.sessionId), id)).event;
}

/** A request's verified decision on the active line, if it has one. */
export async function findDecision(
  log: Log,
  head: Commit,
  request: LogRecord,
): Promise<RecordedEvent | undefined> {
  const found = await new DecisionSearch(log, request).at(head);
  return found instanceof LogRecord ? found.event : undefined;
}

/** The session has changed since the decision was prepared, so the search must say again what to do. */
class Overtaken extends Error {}

class TooLate extends Error {}

/** Appends a decision before `expiresAt`, unless the request has one, which is then returned. */
async function recordDecision(
  log: Log,
  opened: Commit,
  request: LogRecord,
  { caller, event, expiresAt }: { caller: Caller; event: IncomingEvent; expiresAt?: number },
): Promise<AppendResult | LogRecord> {
  const { sessionId } = opened;
  const search = new DecisionSearch(log, request);
  let found = await search.at(opened);
  for (let attempt = 0; attempt < attemptsMax; attempt++) {
    if (found instanceof LogRecord) return found;
    const id = found;
    const guard = async (head: Commit | undefined): Promise<void> => {
      if (!head) throw sessionNotFound(sessionId);
      found = await search.at(head);
      if (found !== id) throw new Overtaken();
      if (isOverdue({ expiresAt }, log.clock.now())) throw new TooLate();
    };
    try {
      return await log.append({ sessionId, caller, guard, events: [{ ...event, id }], seenSeq: opened.last });
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
    }
  }
  throw sessionBusy(sessionId);
}

/** Looks for a request's verified decisions, at a cost that does not grow with the session. */
class DecisionSearch {
  /** How far the line with this last restore has been read, so that a further attempt does not read it again. */
  #scanned?: { through: number; lastRestore: number };

  constructor(
    private readonly log: Log,
    private readonly request: LogRecord,
  ) {}

  /** Throws unless the request is on the active line. Returns its decision there, or else the id for one. */
  async at(head: Commit): Promise<LogRecord | string> {
    const { indexes } = this.log;
    const approvalId = this.request.header.id;
    const line = await indexes.line(head);
    if (!line.has(this.request.seq)) throw restoredAway(approvalId);
    const scanned = await this.#scan(head, line);
    if (scanned) return scanned;
    for (let first = 0; ; first += idsPerLookup) {
      const ids = Array.from({ length: idsPerLookup }, (_, offset) => decisionId(approvalId, first + offset));
      const taken = await indexes.find(head, ids);
      const decision = [...taken.values()].find((record) => line.has(record.seq) && this.#decides(record));
      const found = decision ?? ids.find((id) => !taken.has(id));
      if (found) return found;
    }
  }

  /** Reads the part of the line that may hold decisions with random ids. In most sessions there is none. */
  async #scan(head: Commit, line: Line): Promise<LogRecord | undefined> {
    const { indexes, reader } = this.log;
    const { lastRestore } = head;
    const after = this.#scanned?.lastRestore === lastRestore ? this.#scanned.through : this.request.seq;
    const last = Math.min((await indexes.at(head)).scanDecisionsTo, head.last);
    for await (const records of reader.select(head, clip(line.ranges, { first: after + 1, last }))) {
      const decision = records.find((record) => this.#decides(record));
      if (decision) return decision;
    }
    this.#scanned = { through: Math.max(after, last), lastRestore };
    return undefined;
  }

  #decides(record: LogRecord): boolean {
    return requestDecidedBy(record) === this.request.header.id;
  }
}

function checkRequest({ event }: LogRecord, caller: Caller): void {
  if (event.type !== "tool.approval.requested") {
    throw new TrajectoryError(
      "not_found",
      "approval_not_found",
      `Event ${event.id} is a ${event.type}, not a request for approval. \`trajectory approval list\` shows those that wait.`,
    );
  }
  if (event.actor === caller.actor && caller.actor !== localCaller.actor) {
    throw new TrajectoryError(
      "forbidden",
      "own_request",
      `${caller.actor} made this request, so someone else must decide it.`,
    );
  }
}

function restoredAway(approvalId: string): TrajectoryError {
  return new TrajectoryError(
    "conflict",
    "approval_restored_away",
    `The request ${approvalId} is not on the active line. Restore to it first if it should be decided.`,
  );
}

function requestErased(approvalId: string): TrajectoryError {
  return new TrajectoryError(
    "conflict",
    "approval_erased",
    `The request ${approvalId} was erased, so nobody can see what it asks for. It can only be denied.`,
  );
}

function alreadyDecided(event: RecordedEvent): TrajectoryError {
  const { data, id } = event;
  const decidedBy = deciderOf(event);
  return new TrajectoryError(
    "conflict",
    "already_decided",
    `The request was already ${data.decision ?? "decided"} by ${decidedBy}${data.timedOut ? ", at its deadline" : ""}.`,
    {
      decision: data.decision,
      decidedBy,
      eventId: id,
    },
  );
}
