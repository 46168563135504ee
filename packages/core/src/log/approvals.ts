import { type Caller, localCaller } from "../auth/caller.ts";
import { forbidden, inProject, requireRole } from "../auth/permissions.ts";
import { TrajectoryError } from "../base/errors.ts";
import type { RecordedEvent } from "../events/event.ts";
import type { LogRecord } from "../events/record.ts";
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

  const dataJson = JSON.stringify({ approvalId, decision, decidedBy: caller.actor, reason });
  const search = new DecisionSearch(log, request);
  let id = await search.requireUndecided(opened);
  for (let attempt = 0; attempt < attemptsMax; attempt++) {
    const sentId = id;
    const guard = async (head: Commit | undefined): Promise<void> => {
      if (!head) throw sessionNotFound(sessionId);
      id = await search.requireUndecided(head);
      if (id !== sentId) throw new IdTaken();
    };
    const events = [{ id, type: "tool.approval.resolved", dataJson, verified: true }] as const;
    try {
      return await log.append({ sessionId, caller, guard, events, seenSeq: opened.last });
    } catch (error) {
      if (!(error instanceof IdTaken)) throw error;
    }
  }
  throw sessionBusy(sessionId);
}

/** Another event took the id that was chosen for a decision, so it must be sent again with the next. */
class IdTaken extends Error {}

/** Looks for a request's verified decisions, at a cost that does not grow with the session. */
class DecisionSearch {
  /** How far the line with this last restore has been read, so that a further attempt does not read it again. */
  #scanned?: { through: number; lastRestore: number };

  constructor(
    private readonly log: Log,
    private readonly request: LogRecord,
  ) {}

  /** Throws unless the request is on the active line and undecided there. Returns the id for its decision. */
  async requireUndecided(head: Commit): Promise<string> {
    const { indexes } = this.log;
    const approvalId = this.request.header.id;
    const line = await indexes.line(head);
    if (!line.has(this.request.seq)) throw restoredAway(approvalId);
    await this.#scan(head, line);
    for (let first = 0; ; first += idsPerLookup) {
      const ids = Array.from({ length: idsPerLookup }, (_, offset) => decisionId(approvalId, first + offset));
      const taken = await indexes.find(head, ids);
      for (const record of taken.values()) if (line.has(record.seq)) this.#refuseIfDecision(record);
      const free = ids.find((id) => !taken.has(id));
      if (free) return free;
    }
  }

  /** Reads the part of the line that may hold decisions with random ids. In most sessions there is none. */
  async #scan(head: Commit, line: Line): Promise<void> {
    const { indexes, reader } = this.log;
    const { lastRestore } = head;
    const after = this.#scanned?.lastRestore === lastRestore ? this.#scanned.through : this.request.seq;
    const last = Math.min((await indexes.at(head)).scanDecisionsTo, head.last);
    for await (const records of reader.select(head, clip(line.ranges, { first: after + 1, last }))) {
      for (const record of records) this.#refuseIfDecision(record);
    }
    this.#scanned = { through: Math.max(after, last), lastRestore };
  }

  #refuseIfDecision(record: LogRecord): void {
    if (requestDecidedBy(record) === this.request.header.id) throw alreadyDecided(record.event);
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

function alreadyDecided({ actor, data, id }: RecordedEvent): TrajectoryError {
  return new TrajectoryError(
    "conflict",
    "already_decided",
    `The request was already ${data.decision} by ${actor}.`,
    {
      decision: data.decision,
      decidedBy: actor,
      eventId: id,
    },
  );
}
