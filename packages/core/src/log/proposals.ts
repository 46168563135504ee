/** Records a call that an agent proposes to make, with what the rules say of it, and answers with the verdict. */
import { hash } from "node:crypto";
import type { Caller } from "../auth/caller.ts";
import { accessForNew, checkAppend } from "../auth/permissions.ts";
import { newId } from "../base/ids.ts";
import { stringifyJson } from "../base/json/exact.ts";
import { asString, type Json, withSortedKeys } from "../base/json/value.ts";
import { limits, secondMs } from "../base/limits.ts";
import { formatCount } from "../base/text.ts";
import type { Config } from "../config/config.ts";
import type { GuardRule } from "../config/rules.ts";
import { eventTooLarge, type IncomingEvent } from "../events/incoming.ts";
import type { LogRecord } from "../events/record.ts";
import { isOverdue, type RuleAction, type Ruling, rulingOf } from "../events/ruling.ts";
import { ruleSetOf } from "../guard/rule-set.ts";
import type { Backends } from "../ports/backends.ts";
import type { Commit } from "../ports/commits.ts";
import { classifier } from "../session/action.ts";
import { sessionBusy } from "./append-queue.ts";
import { denyOverdue, findDecision, ruleDenial } from "./approvals.ts";
import { hasCallEnded } from "./call-ended.ts";
import { decisionId, numberedId } from "./decision-id.ts";
import { sessionPurged } from "./errors.ts";
import type { Log } from "./log.ts";

export interface Proposal {
  sessionId: string;
  caller: Caller;
  /** For a session that this proposal creates. */
  project?: string | undefined;
  /** The agent's own id for the call. */
  callId: string;
  tool: string;
  params?: Json | undefined;
  cwd?: string | undefined;
  agent?: string | undefined;
  /** Shortens the time that a person has to answer. */
  waitSeconds?: number | undefined;
  /** The call has already run, at this time, because the client could not reach the service. */
  outage?: { at: number; reason?: string | undefined } | undefined;
}

export interface GuardAnswer {
  callId: string;
  verdict: "allow" | "deny" | "pending";
  action: RuleAction;
  rule: string | null;
  reason: string | null;
  rulesDigest: string;
  eventId: string;
  approvalId: string | null;
  decidedBy: string | null;
  timedOut: boolean;
  expiresAt: number | null;
  remainingMs: number | null;
}

interface Parts {
  log: Log;
  config: Pick<Config, "rules" | "report">;
  backends: Pick<Backends, "clock" | "random">;
}

const attemptsMax = 5;

/** Judging an erased proposal afresh would store its content again. */
const erasedRuling: Ruling = {
  action: "deny",
  reason: "This call was erased from the record.",
  rulesDigest: "",
};

interface Ruled {
  record: LogRecord;
  ruling: Ruling;
}

/** The session changed between the read and the put, in a way that bears on this proposal. */
class Overtaken extends Error {}

/**
 * Nothing is answered before it is stored. Proposing the same call again stores nothing, but a deadline's denial.
 * Once the call's result is recorded, its verdict is used up: the same proposal is then a second run, judged afresh.
 */
export async function proposeCall(parts: Parts, proposal: Proposal): Promise<GuardAnswer> {
  const { log, backends, config } = parts;
  const { sessionId, caller, callId, tool, params, cwd, outage } = proposal;
  const dataJson = stringifyJson({ name: "guard", callId, tool, params, cwd, agent: proposal.agent, outage });
  const bytes = Buffer.byteLength(dataJson);
  if (bytes > limits.eventBytesMax) throw eventTooLarge(0, `is ${formatCount(bytes)} bytes`);
  const rules = ruleSetOf(config.rules);
  const classify = classifier(config.report);
  const action = classify(tool, params);
  const firstId = proposalId(log, proposal);

  const projectAt = (head: Commit | undefined): string => {
    if (!head) return accessForNew(caller, { project: proposal.project }).project;
    checkAppend(caller, head, ["custom"]);
    if (head.body.kind === "tombstone") throw sessionPurged(sessionId);
    return head.access.project;
  };

  for (let attempt = 0; attempt < attemptsMax; attempt++) {
    const head = await log.head(sessionId);
    const project = projectAt(head);
    const rule = rules.match({ tool, action, project, cwd });
    const { id, earlier } = await findProposal(log, head, firstId, rule);
    if (head && earlier) {
      const { record, ruling } = earlier;
      const answer = await answerAgain(parts, head, { callId, id: record.header.id }, ruling);
      // An outage is reported after its call ran, so a result says nothing of whether the report is a retry.
      if (outage || answer.verdict === "pending" || !(await hasCallEnded(log, head, record, classify)))
        return answer;
    }

    const now = backends.clock.now();
    const ruling = rulingFor(rule, rules.digest, proposal, now, backends);
    const events = eventsOf(proposal, { id, dataJson }, ruling);
    const guard = async (latest: Commit | undefined): Promise<void> => {
      if (latest?.hash === head?.hash) return;
      if (projectAt(latest) !== project) throw new Overtaken();
      const again = await findProposal(log, latest, firstId, rule);
      if (again.id !== id) throw new Overtaken();
    };
    try {
      await log.append({ sessionId, caller, project, events, guard, seenSeq: head?.last });
    } catch (error) {
      if (error instanceof Overtaken) continue;
      throw error;
    }
    return answerOf({ callId, id }, ruling, now);
  }
  throw sessionBusy(sessionId);
}

/**
 * The id follows from the whole call, so that another command under the same `callId` is judged afresh. It is made
 * from the masked call, because a hash of the call as sent would let a reader test guesses at its secrets.
 */
function proposalId(log: Log, { sessionId, callId, tool, params, cwd, outage }: Proposal): string {
  const call = log.redact(stringifyJson(withSortedKeys({ tool, params, cwd }))).json;
  return `guard:${hash("sha256", JSON.stringify([sessionId, callId, !outage, call]), "hex").slice(0, 32)}`;
}

/**
 * Finds the latest ruling that this call has, and the id for a new record. Ids are numbered as those of decisions
 * are, so that a client's own event under one of them is stepped over.
 */
async function findProposal(
  log: Log,
  head: Commit | undefined,
  firstId: string,
  rule: GuardRule | undefined,
): Promise<{ id: string; earlier?: Ruled }> {
  if (!head) return { id: firstId };
  const line = await log.indexes.line(head);
  const stands = ({ seq, event }: LogRecord): Ruling | undefined => {
    if (event.erased && event.verified) return erasedRuling;
    const ruling = line.has(seq) ? rulingOf(event) : undefined;
    // Two calls may differ only under a mask, and there in something that a rule looks for.
    return event.redacted && ruling?.rule !== rule?.name ? undefined : ruling;
  };
  let earlier: Ruled | undefined;
  for (let first = 0, count = 1; ; first += count, count *= 2) {
    const ids = Array.from({ length: count }, (_, at) => numberedId(firstId, first + at));
    const taken = await log.indexes.find(head, ids);
    for (const id of ids) {
      const record = taken.get(id);
      if (!record) return { id, earlier };
      const ruling = stands(record);
      if (ruling) earlier = { record, ruling };
    }
  }
}

function rulingFor(
  rule: GuardRule | undefined,
  rulesDigest: string,
  { outage, waitSeconds = limits.askSecondsMax }: Proposal,
  now: number,
  { random }: Parts["backends"],
): Ruling {
  const ruling = { action: rule?.action ?? "allow", rule: rule?.name, reason: rule?.reason, rulesDigest };
  if (outage) return { ...ruling, outage: true };
  if (ruling.action !== "deny" && ruling.action !== "ask") return ruling;
  // Nobody can know this id beforehand, so no earlier event can take it or claim to decide it.
  const approvalId = newId("evt", random);
  const seconds = Math.min(waitSeconds, rule?.timeout_seconds ?? limits.askSecondsDefault);
  const expiresAt = ruling.action === "ask" ? now + Math.round(seconds * secondMs) : undefined;
  return { ...ruling, approvalId, expiresAt };
}

/** The proposal; for a `deny` or an `ask` a request about it; and for a `deny` that request's denial. */
function eventsOf(
  { callId, tool, params, cwd, outage }: Proposal,
  { id, dataJson }: { id: string; dataJson: string },
  ruling: Ruling,
): IncomingEvent[] {
  const { action, approvalId } = ruling;
  const stamp = { verified: true, ruling } as const;
  const proposed: IncomingEvent = { id, type: "custom", timestamp: outage?.at, dataJson, ...stamp };
  if (!approvalId) return [proposed];
  const request: IncomingEvent = {
    id: approvalId,
    type: "tool.approval.requested",
    dataJson: stringifyJson({ tool, params, cwd, callId, toolCallId: id, live: action === "ask" }),
    ...stamp,
  };
  if (action === "ask") return [proposed, request];
  return [proposed, request, { id: decisionId(approvalId, 0), ...ruleDenial(ruling, ruling.reason) }];
}

type Named = { callId: string; id: string };

async function answerAgain(parts: Parts, head: Commit, named: Named, ruling: Ruling): Promise<GuardAnswer> {
  const { log, backends } = parts;
  const now = backends.clock.now();
  const answer = answerOf(named, ruling, now);
  if (answer.verdict !== "pending" || !ruling.approvalId) return answer;
  const request = await log.indexes.require(head, ruling.approvalId);
  // A restore can fall between a proposal and its request, and then nobody can allow it.
  if (!(await log.indexes.line(head)).has(request.seq))
    return { ...answer, verdict: "deny", reason: "Its request was restored away.", remainingMs: null };
  const decision =
    (await findDecision(log, head, request)) ??
    (isOverdue(ruling, now) ? await denyOverdue(log, head, request, ruling) : undefined);
  if (!decision) return answer;
  const { data, actor, timestamp } = decision;
  // The approvals route takes a late denial if the request was erased together with its deadline.
  const timedOut = isOverdue(ruling, timestamp);
  return {
    ...answer,
    verdict: data.decision === "allowed" && !timedOut ? "allow" : "deny",
    reason: asString(data.reason) ?? answer.reason,
    decidedBy: timedOut ? `rule:${ruling.rule}` : actor,
    timedOut,
    remainingMs: null,
  };
}

const verdicts = { allow: "allow", notify: "allow", ask: "pending", deny: "deny" } as const;

/** The answer as the rules leave it, before any person's decision. */
function answerOf({ callId, id }: Named, ruling: Ruling, now: number): GuardAnswer {
  const { action, rule = null, reason = null, rulesDigest, approvalId = null, expiresAt = null } = ruling;
  // A call that ran in an outage is only being reported. Its answer permits nothing that the rules would not.
  const verdict = ruling.outage && action === "ask" ? "deny" : verdicts[action];
  return {
    callId,
    verdict,
    action,
    rule,
    reason,
    rulesDigest,
    eventId: id,
    approvalId,
    decidedBy: null,
    timedOut: false,
    expiresAt,
    remainingMs: expiresAt === null ? null : Math.max(0, expiresAt - now),
  };
}
