import { type Caller, localCaller } from "../auth/caller.ts";
import { forbidden, inProject, requireRole } from "../auth/permissions.ts";
import { TrajectoryError } from "../base/errors.ts";
import type { RecordedEvent } from "../events/event.ts";
import type { LogRecord } from "../events/record.ts";
import type { Commit } from "../ports/commits.ts";
import { sessionNotFound } from "./errors.ts";
import type { Log } from "./log.ts";
import type { AppendResult } from "./writer.ts";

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

  // Each attempt looks only at what is new, or a long session that keeps growing would never be decided.
  let clear = { through: request.seq, lastRestore: opened.lastRestore };
  const guard = async (head: Commit | undefined): Promise<void> => {
    if (!head) throw sessionNotFound(sessionId);
    const line = await log.indexes.line(head);
    if (!line.has(request.seq)) throw restoredAway(approvalId);
    const from = head.lastRestore === clear.lastRestore ? clear.through : request.seq;
    for await (const records of log.reader.select(head, line.after(from))) {
      const earlier = records.find((record) => decides(record, approvalId));
      if (earlier) throw alreadyDecided(earlier.event);
    }
    clear = { through: head.last, lastRestore: head.lastRestore };
  };
  const dataJson = JSON.stringify({ approvalId, decision, decidedBy: caller.actor, reason });
  return log.append({
    sessionId,
    caller,
    guard,
    events: [{ type: "tool.approval.resolved", dataJson, verified: true }],
  });
}

function decides(record: LogRecord, approvalId: string): boolean {
  if (record.header.type !== "tool.approval.resolved") return false;
  return record.event.verified === true && record.event.data.approvalId === approvalId;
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
