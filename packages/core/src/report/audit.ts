import { hash } from "node:crypto";
import type { MarkedRecord } from "../events/record.ts";
import { classifier, type ToolClasses } from "../session/action.ts";
import type { Call, Decision, MatchRule, Request, Result } from "../session/facts.ts";
import { SessionFold } from "../session/fold.ts";
import { echoesRuling } from "../session/guarding.ts";
import { fileEffectOf, isRepeatedInLogs, type Judgement, judge, sourceOf } from "../session/rules.ts";
import type { Channel } from "../session/vocabulary/words.ts";
import type { ApprovalRow, CallRow, Coverage, FailureRow, FileRow, Place } from "./rows.ts";

/** Rows come as they settle, which is not always the order of their `seq`. */
export interface AuditSink {
  approval?(row: ApprovalRow): void;
  call?(row: CallRow, judgement: Judgement): void;
  file?(row: FileRow): void;
  failure?(row: FailureRow, channel: Channel): void;
  /** The agent's log tells of a denial that the server has recorded. It gets no row. */
  echo?(channel: Channel): void;
  /** A result whose call never came, or a decision whose request never did. */
  unjoined?(kind: "result" | "decision", place: Place): void;
}

/** A team's own tools, and its rules if calls that were not guarded are to be held against them. */
export type AuditSettings = ToolClasses & { match?: MatchRule };

const digest = (text: string): string => hash("sha256", text, "base64");

type Placed = Pick<Call, "seq" | "id" | "timestamp" | "actor" | "restoredAway">;

export function placeOf(sessionId: string, { seq, id, timestamp, actor, restoredAway }: Placed): Place {
  return { session_id: sessionId, seq, id, timestamp, actor, restored_away: restoredAway };
}

/**
 * Turns what the session model finds in one session's records into the rows of reports and exports. Inherited
 * records are context: they yield no row of their own.
 */
export class Audit {
  readonly #fold: SessionFold;
  #hasTranscript = false;

  constructor(
    private readonly sessionId: string,
    settings: AuditSettings,
    private readonly sink: AuditSink,
  ) {
    this.#fold = new SessionFold(
      { classify: classifier(settings), digest, match: settings.match },
      {
        call: (call) => this.#call(call),
        request: (request) => this.#request(request),
        failure: (result) => this.#failure(result),
        unpaired: (fact) => this.#unpaired(fact),
      },
    );
  }

  add(marked: MarkedRecord): void {
    const { type } = marked.record.header;
    // The other records are most of a log, and need not be parsed.
    if (!type.startsWith("tool.") && type !== "custom" && !type.startsWith("session.")) return;
    const fact = this.#fold.add(marked.record.event, marked);
    this.#hasTranscript ||= fact?.role === "call" && fact.channel === "main" && !fact.nested;
  }

  /** Emits all that is still held. */
  finish(): void {
    this.#fold.finish();
  }

  #call(call: Call): void {
    const own = call.inherited ? call.result : call;
    if (!own || own.inherited) return;
    const judgement = judge(call);
    const { kind, paths, status, failed, request } = judgement;
    const place = placeOf(this.sessionId, own);
    const coverage = coverageOf(judgement);
    const row: CallRow = {
      tool: call.tool,
      ...place,
      kind: kind === "write" || kind === "shell" ? kind : "other",
      summary: call.summary,
      requested: judgement.differs && request ? request.summary : null,
      paths,
      counted: !call.inherited && !call.nested && !(call.channel === "logs" && this.#hasTranscript),
      status: failed || status === "not_run" ? "error" : status,
      not_run: status === "not_run",
      duration_ms: judgement.durationMs,
      ...coverage,
    };
    this.sink.call?.(row, judgement);
    for (const path of paths)
      this.sink.file?.({ path, tool: call.tool, effect: fileEffectOf(judgement), ...place, ...coverage });
  }

  #failure(result: Result): void {
    if (result.inherited) return;
    const { call } = result;
    // A correction is listed where the result that it corrects stands, with that result's text.
    const told = result.amends ? (call?.result ?? result) : result;
    const row = {
      tool_call_id: result.toolCallId,
      tool: call?.tool ?? null,
      summary: call?.summary ?? null,
      message: result.message || told.message,
      ...placeOf(this.sessionId, told),
    };
    this.sink.failure?.(row, result.channel);
  }

  #request(request: Request): void {
    if (request.decisions.length === 0 && !request.inherited) this.#approval(request, request);
    for (const decision of request.decisions.filter(({ inherited }) => !inherited)) {
      if (echoesRuling(decision)) this.sink.echo?.(decision.channel);
      else if (!isRepeatedInLogs(decision)) this.#approval(decision, request, decision);
    }
  }

  #unpaired(fact: Result | Decision): void {
    if (fact.inherited) return;
    if (fact.role === "decision") this.#approval(fact, undefined, fact);
    this.sink.unjoined?.(fact.role, placeOf(this.sessionId, fact));
  }

  #approval(place: Placed, request: Request | undefined, decision?: Decision): void {
    const { ruling } = decision ?? request ?? {};
    this.sink.approval?.({
      approval_id: request?.id ?? decision?.approvalId ?? null,
      ...placeOf(this.sessionId, place),
      tool: request?.tool || request?.call?.tool || null,
      summary: request?.summary || request?.call?.summary || null,
      risk_level: request?.riskLevel ?? null,
      tool_call_id: (decision ?? request)?.call?.id ?? null,
      requested_by: request?.actor ?? null,
      requested_at: request?.timestamp ?? null,
      decision: decision?.word ?? "pending",
      verified: decision?.verified ?? false,
      decided_by: decision?.decidedBy ?? null,
      source: decision ? sourceOf(decision) : null,
      reason: decision?.reason ?? null,
      rule: ruling?.rule ?? null,
      rules_digest: ruling?.rulesDigest ?? null,
    });
  }
}

function coverageOf({ approval, decision, request, ranDespiteDenial, guard }: Judgement): Coverage {
  return {
    approval,
    approval_id: request?.id ?? null,
    approval_verified: decision?.verified ?? false,
    decided_by: decision?.decidedBy ?? null,
    ran_despite_denial: ranDespiteDenial,
    guarded: guard.guarded,
    outage: guard.outage,
    rule_action: guard.action,
    rule: guard.rule,
    rules_digest: guard.rulesDigest,
  };
}
