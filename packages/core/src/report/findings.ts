import type { Call, Decision, Fact, Request, Result } from "./facts.ts";
import type { ApprovalRow, CallRow, Coverage, FailureRow, FileRow } from "./rows.ts";

/** The decision that stood when a call ran: the latest, with a verified one above any claim. */
function standingDecision(call: Call, ran: Fact): Decision | undefined {
  if (call.requests.length === 0) return undefined;
  const decisions = call.requests
    .flatMap((request) => request.decisions)
    .filter((decision) => call.inherited || !decision.inherited)
    // A restore takes a permission back, but an agent cannot shed a denial by restoring past it.
    .filter(
      ({ outcome, epoch, place }) =>
        outcome === "denied" || (outcome === "allowed" && (epoch === ran.epoch || !place.restored_away)),
    )
    .sort((left, right) => left.place.seq - right.place.seq);
  // Telemetry arrives late, so a decision recorded after the result counts where there was none before.
  const before = decisions.filter(({ place }) => !call.result || place.seq < ran.place.seq);
  const among = before.length > 0 ? before.reverse() : decisions.filter(({ epoch }) => epoch === ran.epoch);
  return among.find(({ verified }) => verified) ?? among[0];
}

function coverageOf(call: Call): Coverage {
  const first = call.firstSuccess && standingDecision(call, call.firstSuccess);
  const decision = first?.outcome === "denied" ? first : standingDecision(call, call.result ?? call);
  const request = call.requests.at(-1);
  const denied = decision?.outcome === "denied";
  const undecided = request?.decisions.length === 0 ? "pending" : "none";
  return {
    approval: decision ? (denied ? "denied" : "allowed") : undecided,
    approval_id: decision?.approvalId ?? request?.place.id ?? null,
    approval_verified: decision?.verified ?? false,
    decided_by: decision?.decidedBy ?? null,
    ran_despite_denial: denied && call.firstSuccess !== undefined,
  };
}

/** Nothing for a call that began and ended before the fork. */
export function callRow(call: Call): CallRow | undefined {
  const { result } = call;
  const own = call.inherited ? result : call;
  if (!own || own.inherited) return undefined;
  const elapsed = result && !call.inherited && !call.nested && result.place.timestamp - call.place.timestamp;
  return {
    tool: call.tool,
    ...own.place,
    kind: call.kind,
    summary: call.summary,
    paths: call.kind === "other" ? [] : call.paths,
    counted: !call.inherited && !call.nested,
    status: result?.status ?? "no_result",
    duration_ms: result?.durationMs ?? (typeof elapsed === "number" && elapsed >= 0 ? elapsed : null),
    ...coverageOf(call),
  };
}

export function fileRows(call: CallRow): FileRow[] {
  if (call.paths.length === 0) return [];
  const {
    kind: _kind,
    summary: _summary,
    counted: _counted,
    duration_ms: _ms,
    paths,
    status,
    ...shared
  } = call;
  const effect = status === "success" ? "modified" : status === "error" ? "failed" : "unknown";
  return paths.map((path) => ({ path, effect, ...shared }));
}

export function failureRow(result: Result, call: Call | undefined): FailureRow {
  return {
    ...result.place,
    tool_call_id: result.toolCallId,
    tool: call?.tool ?? null,
    summary: call?.summary ?? null,
    message: result.message,
  };
}

export function approvalRows(request: Request): ApprovalRow[] {
  if (request.decisions.length === 0) return request.inherited ? [] : [approvalRow(request, request)];
  return request.decisions
    .filter((decision) => !decision.inherited && !retold(decision))
    .map((decision) => approvalRow(decision, request, credited(decision)));
}

/** The same decision on the same call, as the other channel tells it. */
function twinsOf({ channel, outcome, call }: Decision): Decision[] {
  return (call?.requests ?? []).flatMap(({ decisions }) =>
    decisions.filter((other) => other.channel !== channel && !other.inherited && other.outcome === outcome),
  );
}

/** Whether the agent's telemetry has this same decision, and with it who made it. */
function retold(decision: Decision): boolean {
  return decision.channel === "main" && !decision.verified && twinsOf(decision).length > 0;
}

/** Telemetry that names nobody may not know what the transcript does: that a policy left nobody to ask. */
function credited(decision: Decision): Decision {
  if (decision.channel === "main" || decision.decidedBy !== null) return decision;
  return twinsOf(decision).some(({ source }) => source === "rule")
    ? { ...decision, source: "rule" }
    : decision;
}

export function approvalRow({ place }: Fact, request?: Request, decision?: Decision): ApprovalRow {
  return {
    ...place,
    approval_id: request?.place.id ?? decision?.approvalId ?? null,
    tool: request?.tool || request?.call?.tool || null,
    summary: request?.summary || request?.call?.summary || null,
    risk_level: request?.riskLevel ?? null,
    tool_call_id: (decision ?? request)?.call?.place.id ?? null,
    requested_by: request?.place.actor ?? null,
    requested_at: request?.place.timestamp ?? null,
    decision: decision?.outcome ?? "pending",
    verified: decision?.verified ?? false,
    decided_by: decision?.decidedBy ?? null,
    source: decision?.source ?? null,
    reason: decision?.reason ?? null,
  };
}
