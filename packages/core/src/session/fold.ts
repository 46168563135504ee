import { asObject, asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import type { RecordedEvent } from "../events/event.ts";
import { rulingOf } from "../events/ruling.ts";
import { classifier } from "./action.ts";
import { isProposedAs, type Terms, termNames } from "./binding.ts";
import { BoundedMap, Waiting } from "./bounded.ts";
import type { Call, Decision, Fact, Marks, Proposal, Readers, Request, Result } from "./facts.ts";
import {
  agentName,
  placeOf,
  readAmendment,
  readCall,
  readDecision,
  readProposal,
  readRequest,
  readResult,
} from "./facts.ts";
import { linkOf, settles } from "./pairing.ts";
import { ScriptCommands } from "./scripts.ts";
import { customKindOf } from "./vocabulary/words.ts";

/** Is told of each thing once no later event can change it, which is not always in the order of `seq`. */
export interface FoldListener {
  call?(call: Call): void;
  request?(request: Request): void;
  failure?(result: Result): void;
  /** A result whose call never came, or a decision whose request never did. */
  unpaired?(fact: Result | Decision): void;
}

/** Lists of term names kept for one tool. Past this, a request finds only a call with exactly its params. */
const termListsMax = 100;

/** Some models give every call the same id. This many such proposals can wait for their calls. */
const proposalsPerIdMax = 100;

const descriptionOf = (toolWord: string, names: string[], terms: Terms): string =>
  `next ${JSON.stringify([toolWord, names, names.map((name) => terms.get(name))])}`;

/**
 * Joins one session's calls, proposals, results, requests and decisions, in whatever order they were recorded. It decides
 * only what belongs together; rules.ts says what that means. It holds a bounded number of open items, and of
 * the latest settled ones, which a late decision or a second result may yet change.
 */
export class SessionFold {
  readonly #open = new BoundedMap<Call | Request, Call | Request>(limits.openItemsMax, (item) =>
    this.#release(item),
  );
  readonly #settled = new BoundedMap<Call | Request, Call | Request>(limits.settledItemsMax, (item) =>
    this.#release(item),
  );
  readonly #calls = new Map<string, Call>();
  readonly #requests = new Map<string, Request>();
  readonly #earlyResults = new Waiting<Result>(limits.openItemsMax, (result) => this.#unpaired(result));
  readonly #earlyDecisions = new Waiting<Decision>(limits.openItemsMax, (found) => this.#unpaired(found));
  readonly #earlyRequests = new Waiting<Request>(limits.openItemsMax);
  /** For each tool, the lists of terms by which requests have described a call of it. */
  readonly #termLists = new BoundedMap<string, Map<string, string[]>>(limits.openItemsMax);
  /** Requests on the active line whose call is not. A restore to before that call leaves them without one again. */
  readonly #reopening: Request[] = [];
  /** Calls that were proposed and are not in the agent's log so far, by the agent's id for them. */
  readonly #unlogged = new Map<string, Call[]>();
  #epoch = 0;
  #cwd: string | undefined;

  readonly #readers: Readers;
  readonly #scripts: ScriptCommands;

  /** With no `digest`, long commands and params are kept whole, which suits a caller that holds the events anyway. */
  constructor(
    { classify = classifier(), digest = (text) => text, match }: Partial<Readers> = {},
    private readonly listener: FoldListener = {},
  ) {
    this.#readers = { classify, digest, match };
    this.#scripts = new ScriptCommands(this.#readers);
  }

  /** The agent's working folder, as the events so far give it. */
  get cwd(): string | undefined {
    return this.#cwd;
  }

  /** Returns what it keeps of the event, if anything. Later events go on changing that object. */
  add(event: RecordedEvent, marks: Marks = {}): Fact | undefined {
    const { type, data } = event;
    if (type === "session.restored") this.#restore(event.toSeq ?? 0);
    if (type === "session.created" || type === "session.config_changed")
      this.#cwd = asString(asObject(data.config).cwd) ?? this.#cwd;
    const ruling = type === "custom" ? rulingOf(event) : undefined;
    if (ruling)
      return this.#proposal(readProposal(placeOf(event, marks, this.#epoch), data, this.#readers, ruling));
    const custom = customKindOf(event);
    if (custom === "retraction") this.#retract(asString(data.eventId) ?? "");
    const link = linkOf(event);
    if (!link && custom !== "nested_call" && custom !== "outcome") return undefined;
    const place = placeOf(event, marks, this.#epoch);
    if (custom === "outcome") return this.#result(readAmendment(place, data));
    if (link?.role === "result") return this.#result(readResult(place, data));
    if (link?.role === "request") return this.#request(readRequest(place, event, this.#readers));
    if (link?.role === "decision") return this.#decision(readDecision(place, event));
    const read = readCall(place, data, this.#readers, !link, this.#cwd);
    if (read.channel === "main") read.quoted = this.#scripts.quotedBy(read, data.params, this.#cwd);
    const call = this.#call(read, asString(data.callId));
    if (!link) this.#answer(call, readResult(place, data));
    return call;
  }

  /** Tells the listener of all that is still held. */
  finish(): void {
    const held = [...this.#settled.keys(), ...this.#open.keys()].sort((left, right) => left.seq - right.seq);
    for (const item of held) this.#release(item);
    for (const [, fact] of [...this.#earlyResults.entries(), ...this.#earlyDecisions.entries()])
      this.#unpaired(fact);
  }

  #call(read: Call, callId: string | undefined): Call {
    const other = callId === undefined ? undefined : this.#calls.get(agentName(callId));
    const known = other && other.channel !== read.channel ? other : this.#takeUnlogged(read, callId);
    const call = known ? merge(known, read) : read;
    if (call === read) this.#open.set(call, call);
    for (const request of this.#describing(read)) {
      attach(request, call);
      if (read.restoredAway && !request.restoredAway) this.#reopening.push(request);
    }
    for (const name of read.names) {
      this.#calls.set(name, call);
      for (const request of this.#earlyRequests.take(name)) attach(request, call);
    }
    for (const result of this.#earlyResults.take(read.id)) this.#answer(call, result);
    return call;
  }

  #proposal(proposal: Proposal): Proposal {
    const { id, callId, inherited } = proposal;
    const unlogged = this.#unlogged.get(callId) ?? [];
    const known = [this.#calls.get(agentName(callId)), this.#calls.get(callId), ...unlogged].find(
      (call) =>
        call &&
        !isRunAgain(proposal, call) &&
        // A fork may go on to make a call that it inherited unanswered.
        (call.inherited === inherited || (call.logged && !call.result)) &&
        isProposedAs(proposal, call),
    );
    this.#scripts.noteProposal(proposal);
    if (known) proposal.call = known;
    const { call } = proposal;
    call.proposals.push(proposal);
    call.names.push(id);
    this.#calls.set(id, call);
    if (known) return proposal;
    this.#unlogged.set(callId, [...unlogged.slice(1 - proposalsPerIdMax), call]);
    this.#open.set(call, call);
    return proposal;
  }

  /** Takes the call that stood in for this one since it was proposed. What a fork inherited guards no new call. */
  #takeUnlogged(read: Call, callId: string | undefined): Call | undefined {
    if (this.#unlogged.size === 0) return undefined;
    const call = [callId ?? "", read.id]
      .flatMap((name) => this.#unlogged.get(name) ?? [])
      .find((proposed) => proposed.inherited === read.inherited && isProposedAs(proposed, read));
    if (call) this.#dropUnlogged(call);
    return call;
  }

  #dropUnlogged(call: Call): void {
    const callId = call.proposals[0]?.callId ?? "";
    const rest = this.#unlogged.get(callId)?.filter((other) => other !== call) ?? [];
    if (rest.length > 0) this.#unlogged.set(callId, rest);
    else this.#unlogged.delete(callId);
  }

  /** Takes the waiting requests that name no call, and describe this one. */
  #describing({ toolWord, terms }: Call): Request[] {
    const lists = this.#termLists.get(toolWord);
    if (!lists) return [];
    return [...lists.values(), [...terms.keys()].sort()]
      .flatMap((names) => this.#earlyRequests.take(descriptionOf(toolWord, names, terms)))
      .sort((left, right) => left.seq - right.seq);
  }

  #awaitDescribed(request: Request): void {
    const names = termNames(request);
    const lists = this.#termLists.get(request.toolWord) ?? new Map<string, string[]>();
    if (lists.size < termListsMax) lists.set(JSON.stringify(names), names);
    this.#termLists.set(request.toolWord, lists);
    this.#earlyRequests.add(descriptionOf(request.toolWord, names, request.terms), request);
  }

  #result(result: Result): Result {
    const call = this.#calls.get(result.toolCallId ?? "");
    if (call) this.#answer(call, result);
    else if (result.toolCallId === null) this.#unpaired(result);
    else this.#earlyResults.add(result.toolCallId, result);
    return result;
  }

  #answer(call: Call, result: Result): void {
    result.call = call;
    for (const path of result.files) {
      call.statedPaths ??= new Set();
      call.statedPaths.add(path);
    }
    if (result.amends) {
      this.#amend(call, result);
      return;
    }
    if (result.status === "success" && !result.inherited) call.firstSuccess ??= result;
    if (result.status === "success" || !call.firstSuccess) {
      // Telemetry times a tool where a transcript may not.
      if (typeof call.result?.durationMs === "number") result.durationMs ??= call.result.durationMs;
      call.result = result;
    }
    if (result.failed && !call.nested) this.#fail(call, result);
    this.#settle(call);
  }

  #amend(call: Call, amendment: Result): void {
    if (!amendment.amends?.status) return;
    call.stated = amendment;
    const { wasFailure } = amendment.amends;
    if (amendment.failed && wasFailure === false) this.#fail(call, amendment);
    if (!amendment.failed && wasFailure) call.failure = undefined;
    this.#settle(call);
  }

  #fail(call: Call, result: Result): void {
    if (call.failure) this.listener.failure?.(call.failure);
    call.failure = result;
  }

  #request(request: Request): Request {
    this.#requests.set(request.id, request);
    this.#open.set(request, request);
    const call = request.callNames.map((name) => this.#calls.get(name)).find(Boolean);
    if (call) attach(request, call);
    else if (request.callNames.length === 0) this.#awaitDescribed(request);
    else for (const name of request.callNames) this.#earlyRequests.add(name, request);
    for (const decision of this.#earlyDecisions.take(request.id)) this.#decision(decision);
    return request;
  }

  #decision(decision: Decision): Decision {
    const request = this.#requests.get(decision.approvalId ?? "");
    if (request) {
      decision.request = request;
      decision.call = request.call;
      request.decisions.push(decision);
      request.settled ||= settles(request, decision);
      if (request.settled) this.#settle(request);
    } else if (decision.approvalId === null) this.#unpaired(decision);
    else this.#earlyDecisions.add(decision.approvalId, decision);
    return decision;
  }

  #restore(toSeq: number): void {
    this.#epoch++;
    for (const request of this.#reopening.splice(0)) {
      if ((request.call?.seq ?? 0) <= toSeq) this.#reopening.push(request);
      else {
        request.call = undefined;
        this.#awaitDescribed(request);
      }
    }
  }

  /** An importer takes back what it recorded as the session's own and was a copy. That is then inherited. */
  #retract(eventId: string): void {
    const call = this.#calls.get(eventId);
    const request = this.#requests.get(eventId);
    const own = call ? [call, call.result, call.firstSuccess, call.failure] : [];
    for (const fact of [...own, request, ...(request?.decisions ?? [])]) if (fact) fact.inherited = true;
    if (call) call.firstSuccess = undefined;
  }

  #settle(item: Call | Request): void {
    if (this.#open.delete(item)) this.#settled.set(item, item);
  }

  #release(item: Call | Request): void {
    if (item.role === "request") {
      this.#requests.delete(item.id);
      this.listener.request?.(item);
      return;
    }
    for (const name of item.names) if (this.#calls.get(name) === item) this.#calls.delete(name);
    if (!item.logged) this.#dropUnlogged(item);
    if (item.failure) this.listener.failure?.(item.failure);
    this.listener.call?.(item);
  }

  #unpaired(fact: Result | Decision): void {
    if (fact.role === "result" && fact.failed && (!fact.amends || fact.amends.wasFailure === false))
      this.listener.failure?.(fact);
    this.listener.unpaired?.(fact);
  }
}

/** A call that was proposed and has ended is not proposed again, though an outage during it may yet be reported. */
const isRunAgain = ({ ruling }: Proposal, { proposals, result }: Call): boolean =>
  !ruling.outage && proposals.length > 0 && result !== undefined;

/** Makes one call of two accounts of it. Telemetry leaves params out unless asked, so the other account is kept. */
function merge(known: Call, read: Call): Call {
  const names = [...known.names, ...read.names];
  if (read.channel === "main")
    Object.assign(known, read, { requests: known.requests, proposals: known.proposals });
  else if (!known.logged) known.channel = read.channel;
  known.logged = true;
  known.names = names;
  return known;
}

function attach(request: Request, call: Call): void {
  if (request.call === call) return;
  request.call = call;
  call.requests.push(request);
  for (const decision of request.decisions) decision.call ??= call;
}
