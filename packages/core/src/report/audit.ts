import { asString, type JsonObject } from "../base/json/value.ts";
import type { ReportConfig } from "../config/report.ts";
import type { MarkedRecord } from "../events/record.ts";
import type { Channel } from "../session/tally.ts";
import { effectReader } from "./effects.ts";
import type { Call, Decision, Fact, Intent, Request, Result } from "./facts.ts";
import { decisionOf, factOf, intentOf, isNestedCall, optionalExcerpt, resultOf } from "./facts.ts";
import { approvalRow, approvalRows, callRow, failureRow, fileRows } from "./findings.ts";
import { reportLimits } from "./limits.ts";
import type { ApprovalRow, CallRow, FailureRow, FileRow, Place } from "./rows.ts";
import { Waiting } from "./waiting.ts";

/** Rows come as they settle, which is not always the order of their `seq`. */
export interface AuditSink {
  approval?(row: ApprovalRow): void;
  call?(row: CallRow): void;
  file?(row: FileRow): void;
  failure?(row: FailureRow, channel: Channel): void;
  /** A result whose call never came, or a decision whose request never did. */
  unjoined?(kind: "result" | "decision", place: Place): void;
}

// Besides its event id, a call has these names. No event id holds a space, so they cannot collide.
const agentName = (data: JsonObject): string | undefined =>
  typeof data.callId === "string" ? `agent ${data.callId}` : undefined;
const intentName = ({ tool, paths }: Intent): string => `next ${JSON.stringify([tool, paths])}`;

/**
 * Joins one session's calls, results, requests and decisions, in whatever order they were recorded.
 * Inherited records are context: they yield no row of their own. It holds what is still open, and a
 * fixed number of the latest settled items, which a late decision or a second result may yet change.
 */
export class Audit {
  readonly #effectOf: ReturnType<typeof effectReader>;
  readonly #held = new Set<Call | Request>();
  readonly #calls = new Map<string, Call>();
  readonly #requests = new Map<string, Request>();
  readonly #earlyResults = new Waiting<Result>();
  readonly #earlyDecisions = new Waiting<Decision>();
  readonly #earlyRequests = new Waiting<Request>();
  /** Requests on the active line whose call is not: a restore to before that call leaves them without one again. */
  readonly #reopening: Request[] = [];
  #settled: (Call | Request)[] = [];
  #settledBefore: (Call | Request)[] = [];
  #epoch = 0;
  #hasTranscript = false;

  constructor(
    private readonly sessionId: string,
    config: ReportConfig,
    private readonly sink: AuditSink,
  ) {
    this.#effectOf = effectReader(config);
  }

  add(marked: MarkedRecord): void {
    const { type } = marked.record.header;
    if (type === "session.restored") this.#restore(marked.record.event.toSeq ?? 0);
    if (!type.startsWith("tool.") && type !== "custom") return;
    const { data, verified = false } = marked.record.outline;
    if (type === "custom" && !isNestedCall(type, data)) return;
    const fact = factOf(this.sessionId, marked, this.#epoch);
    if (type === "tool.call") this.#call(fact, data, false);
    else if (type === "tool.result") this.#result(resultOf(fact, data));
    else if (type === "tool.approval.requested") this.#request(fact, data);
    else if (type === "tool.approval.resolved") this.#decision(decisionOf(fact, data, verified));
    else this.#answer(this.#call(fact, data, true), resultOf(fact, data));
  }

  /** Emits all that is still held. */
  finish(): void {
    for (const item of this.#held) this.#release(item);
    for (const result of this.#earlyResults.rest()) {
      this.#reportFailure(result, undefined);
      if (!result.inherited) this.sink.unjoined?.("result", result.place);
    }
    for (const decision of this.#earlyDecisions.rest()) {
      if (decision.inherited) continue;
      this.sink.approval?.(approvalRow(decision, undefined, decision));
      this.sink.unjoined?.("decision", decision.place);
    }
  }

  #intent(fact: Fact, data: JsonObject): Intent {
    const tool = asString(data.tool) ?? "";
    return intentOf(fact, tool, this.#effectOf(tool, data.params));
  }

  #call(fact: Fact, data: JsonObject, nested: boolean): Call {
    const intent = this.#intent(fact, data);
    const alias = agentName(data);
    const twin = alias === undefined ? undefined : this.#calls.get(alias);
    const retold = twin !== undefined && twin.channel !== fact.channel;
    const call: Call = retold ? twin : { nested, names: [], requests: [], ...intent };
    // Telemetry leaves params out unless asked, so the transcript's account replaces it.
    if (retold && fact.channel === "main") Object.assign(call, intent, { nested });
    this.#held.add(call);
    this.#hasTranscript ||= fact.channel === "main" && !nested;
    for (const request of this.#earlyRequests.isEmpty ? [] : this.#earlyRequests.take(intentName(intent))) {
      attach(request, call);
      if (fact.place.restored_away && !request.place.restored_away) this.#reopening.push(request);
    }
    for (const name of alias === undefined ? [fact.place.id] : [fact.place.id, alias]) {
      call.names.push(name);
      this.#calls.set(name, call);
      for (const request of this.#earlyRequests.take(name)) attach(request, call);
    }
    for (const result of this.#earlyResults.take(fact.place.id)) this.#answer(call, result);
    return call;
  }

  #result(result: Result): void {
    const call = this.#calls.get(result.toolCallId ?? "");
    if (call) this.#answer(call, result);
    else this.#earlyResults.add(result.toolCallId ?? "", result);
  }

  #answer(call: Call, result: Result): void {
    const earlier = call.result;
    if (result.status === "success" && !result.inherited) call.firstSuccess ??= result;
    if (result.status === "success" || !call.firstSuccess) {
      // Telemetry times a tool where a transcript may not.
      result.durationMs ??= earlier?.durationMs ?? null;
      call.result = result;
    }
    if (!call.nested) this.#reportFailure(result, call);
    if (!earlier) this.#settle(call);
  }

  #reportFailure(result: Result, call: Call | undefined): void {
    if (result.status === "error" && !result.inherited) {
      this.sink.failure?.(failureRow(result, call), result.channel);
    }
  }

  #request(fact: Fact, data: JsonObject): void {
    const request: Request = {
      ...this.#intent(fact, data),
      riskLevel: optionalExcerpt(data.riskLevel),
      live: data.live === true,
      settled: false,
      decisions: [],
    };
    this.#held.add(request);
    this.#requests.set(fact.place.id, request);
    const names = [agentName(data), asString(data.toolCallId)].filter((name): name is string => !!name);
    const call = names.map((name) => this.#calls.get(name)).find(Boolean);
    if (call) attach(request, call);
    else
      for (const name of names.length > 0 ? names : [intentName(request)])
        this.#earlyRequests.add(name, request);
    for (const decision of this.#earlyDecisions.take(fact.place.id)) this.#decision(decision);
  }

  #decision(decision: Decision): void {
    const request = this.#requests.get(decision.approvalId ?? "");
    if (!request) {
      this.#earlyDecisions.add(decision.approvalId ?? "", decision);
      return;
    }
    decision.call = request.call;
    request.decisions.push(decision);
    if (request.settled || (request.live && !decision.verified)) return;
    request.settled = true;
    this.#settle(request);
  }

  #restore(toSeq: number): void {
    this.#epoch++;
    for (const request of this.#reopening.splice(0)) {
      if ((request.call?.place.seq ?? 0) <= toSeq) this.#reopening.push(request);
      else {
        request.call = undefined;
        this.#earlyRequests.add(intentName(request), request);
      }
    }
  }

  #settle(item: Call | Request): void {
    if (this.#settled.push(item) < reportLimits.settledItemsKept) return;
    for (const old of this.#settledBefore) this.#release(old);
    this.#settledBefore = this.#settled;
    this.#settled = [];
  }

  #release(item: Call | Request): void {
    this.#held.delete(item);
    if ("decisions" in item) {
      this.#requests.delete(item.place.id);
      for (const row of approvalRows(item)) this.sink.approval?.(row);
      return;
    }
    for (const name of item.names) if (this.#calls.get(name) === item) this.#calls.delete(name);
    const row = callRow(item);
    if (!row) return;
    if (item.channel === "logs" && this.#hasTranscript) row.counted = false;
    this.sink.call?.(row);
    for (const file of fileRows(row)) this.sink.file?.(file);
  }
}

function attach(request: Request, call: Call): void {
  if (request.call === call) return;
  request.call = call;
  call.requests.push(request);
  for (const decision of request.decisions) decision.call ??= call;
}
