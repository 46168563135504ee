/** What joined events mean: whether a call ran, who allowed it, and what it did to files. */
import type { Action } from "./action.ts";
import { covers } from "./binding.ts";
import type { Call, Decision, Place, Request, Result } from "./facts.ts";
import { type Guarding, guardingOf } from "./guarding.ts";
import type { CallOutcome } from "./vocabulary/words.ts";

export interface Judgement {
  kind: Action["kind"];
  /** The files that it writes. */
  paths: string[];
  status: CallOutcome;
  failed: boolean;
  /** An `outcome` event withdrew the success that its result stated. */
  successWithdrawn: boolean;
  /** The log lacks the paths of a write, the command of a shell call, or params that were withheld. */
  lacksContent: boolean;
  /** The call's content was erased, so it may have done anything. */
  erased: boolean;
  durationMs: number | null;
  approval: "allowed" | "denied" | "pending" | "none";
  /** The decision that stood when it ran, and the request of that decision or else the latest. */
  decision: Decision | undefined;
  request: Request | undefined;
  /** That request describes something other than what was called, so allowing it allows nothing here. */
  differs: boolean;
  ranDespiteDenial: boolean;
  guard: Guarding;
  /** False if only its proposal tells of it. */
  logged: boolean;
}

export function judge(call: Call): Judgement {
  // An outcome that the log states outright outranks what an importer guessed from a result's text.
  const outcome = call.stated ?? call.result;
  const success = outcome?.status === "success" && !outcome.inherited ? successOf(call) : undefined;
  const first = success && standingDecision(call, success);
  const decision = first?.verdict === "denied" ? first : standingDecision(call, call.result ?? call);
  const request = decision?.request ?? call.requests.at(-1);
  const differs = request !== undefined && !request.erased && !call.erased && !covers(request, call);
  const undecided = request?.decisions.length === 0 && !differs ? "pending" : "none";
  const { kind, paths } = writesOf(call);
  const guard = guardingOf(call);
  const blocked = guard.guarded && decision?.ruling !== undefined && decision.verdict === "denied";
  return {
    kind,
    paths,
    status: outcome?.status ?? (blocked ? "not_run" : "no_result"),
    failed: outcome?.failed ?? false,
    successWithdrawn: call.firstSuccess !== undefined && outcome?.status !== "success",
    lacksContent:
      call.withheld || (kind === "write" ? paths.length === 0 : kind === "shell" && call.terms.size === 0),
    erased: call.erased,
    durationMs: outcome?.status === "not_run" ? null : durationOf(call),
    approval: decision && decision.verdict !== "unknown" ? decision.verdict : undecided,
    decision,
    request,
    differs,
    ranDespiteDenial: decision?.verdict === "denied" && success !== undefined,
    guard,
    logged: call.logged,
  };
}

const successOf = (call: Call): Result | undefined => call.firstSuccess ?? call.result ?? call.stated;

/** Files that a result states outright replace those guessed from the params. A search may list files too. */
function writesOf({ kind, paths, statedPaths }: Call): Pick<Judgement, "kind" | "paths"> {
  if (statedPaths && kind !== "read")
    return { kind: kind === "shell" ? kind : "write", paths: [...statedPaths] };
  return { kind, paths: kind === "write" || kind === "shell" ? paths : [] };
}

/** A measured duration, or else the time between the two events where a client's clock shows any. */
function durationOf(call: Call): number | null {
  const { result } = call;
  if (result?.durationMs !== undefined) return result.durationMs;
  if (!result || call.inherited !== result.inherited || call.untimed || result.untimed) return null;
  return result.timestamp > call.timestamp ? result.timestamp - call.timestamp : null;
}

/** The decision that stood when a call ran: the latest, with a verified one above any claim. */
function standingDecision(call: Call, ran: Place): Decision | undefined {
  if (call.requests.length === 0) return undefined;
  // Where a rule has asked for a person, the agent's own word that it may go ahead counts for nothing.
  const needsProof = call.requests.some(({ ruling }) => ruling);
  // An agent sheds a permission by restoring past it or by changing the call, but never a denial.
  // Nor does an erasure turn into one: an erased decision may have been a denial, and an erased request of another call.
  const permits = (request: Request, { verdict, verified, epoch, restoredAway }: Decision): boolean =>
    verdict === "allowed" &&
    (verified || !needsProof) &&
    (epoch === ran.epoch || !restoredAway) &&
    !request.erased &&
    !call.erased &&
    covers(request, call);
  const decisions = call.requests
    .flatMap((request) =>
      request.decisions.filter((each) => each.verdict === "denied" || each.erased || permits(request, each)),
    )
    .filter((decision) => call.inherited || !decision.inherited)
    .sort((left, right) => left.seq - right.seq);
  // Telemetry arrives late, so a decision recorded after the result counts where there was none before.
  const before = decisions.filter(({ seq }) => !call.result || seq < ran.seq);
  const among = before.length > 0 ? before.reverse() : decisions.filter(({ epoch }) => epoch === ran.epoch);
  return among.find(({ verified }) => verified) ?? among[0];
}

/** The decision that stands on a request which has no call: the latest, with a verified one above any claim. */
export function latestDecision({ decisions }: Request): Decision | undefined {
  return decisions.findLast(({ verified }) => verified) ?? decisions.at(-1);
}

/** What a call did to each of the files that it writes. */
export function fileEffectOf({ kind, status }: Judgement): "modified" | "failed" | "unknown" {
  if (status === "success") return "modified";
  // A command line may apply its patch and then fail in a later command, such as the tests.
  if (kind === "shell" && status === "error") return "unknown";
  return status === "error" || status === "not_run" ? "failed" : "unknown";
}

/** Whether a call may have changed files that the log does not name. */
export function hasUnknownEffect(judgement: Judgement): boolean {
  const { kind, status, paths } = judgement;
  if (kind === "shell" || judgement.erased) return status !== "not_run";
  const effect = fileEffectOf(judgement);
  return kind === "write" && (effect === "unknown" || (effect === "modified" && paths.length === 0));
}

/** Whether a call went ahead without the approval that it needed, or against a denial. */
export function isUnapproved({ kind, status, approval, differs, ranDespiteDenial }: Judgement): boolean {
  if (ranDespiteDenial) return true;
  if (status === "not_run" || approval === "allowed" || approval === "denied") return false;
  return differs || kind === "write" || kind === "shell";
}

/** The same decision on the same call, as the other channel tells it. */
function copiesOf({ channel, word, call }: Decision): Decision[] {
  return (call?.requests ?? []).flatMap(({ decisions }) =>
    decisions.filter((other) => other.channel !== channel && !other.inherited && other.word === word),
  );
}

/** Whether the agent's telemetry has this same claim. The telemetry's copy is listed, as it says who decided. */
export function isRepeatedInLogs(decision: Decision): boolean {
  return decision.channel === "main" && !decision.verified && copiesOf(decision).length > 0;
}

/** Telemetry that names nobody may not know what the transcript does: that a policy left nobody to ask. */
export function sourceOf(decision: Decision): Decision["source"] {
  const nameless = decision.channel === "logs" && decision.decidedBy === null;
  return nameless && copiesOf(decision).some(({ source }) => source === "rule") ? "rule" : decision.source;
}
