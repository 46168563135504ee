/** The little that the model keeps of each call, result, request and decision. */
import { asArray, asString, isObject, type Json, type JsonObject } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import type { RecordedEvent } from "../events/event.ts";
import { deciderOf, type Ruling, rulingOf } from "../events/ruling.ts";
import type { Action, Classify } from "./action.ts";
import { type Description, type Digest, requestTermsOf, termsOf } from "./binding.ts";
import { detached, excerpt, optionalExcerpt, resultExcerpt } from "./content.ts";
import {
  type Channel,
  channelOf,
  decisionOf,
  isByRule,
  type Outcome,
  outcomeOf,
  type Verdict,
  wordOf,
} from "./vocabulary/words.ts";

/** How an event stands in the session that is being read. */
export interface Marks {
  inherited?: boolean | undefined;
  restoredAway?: boolean | undefined;
}

export type RuleMatch = Pick<Ruling, "rule" | "action" | "rulesDigest">;

/** The rule that a call meets, if any. `cwd` is the agent's working folder. */
export type MatchRule = (tool: string, action: Action, cwd: string | undefined) => RuleMatch | undefined;

/** What the model needs from its caller. It has no hash of its own, because it also runs in the page. */
export interface Readers {
  classify: Classify;
  digest: Digest;
  match?: MatchRule | undefined;
}

export interface Place {
  seq: number;
  id: string;
  timestamp: number;
  actor: string;
  /** The time is the server's, because the client sent none. */
  untimed: boolean;
  inherited: boolean;
  restoredAway: boolean;
  /** Only its links to other events are left. */
  erased: boolean;
  channel: Channel;
  /** How many restores came before it. Events of one epoch are on one line. */
  epoch: number;
}

/** What a call does, or what a request asks to do. */
export interface Intent extends Place, Description {
  tool: string;
  paths: string[];
  summary: string;
}

export interface Call extends Intent {
  role: "call";
  /** A tool or a script made it, and not the model. */
  nested: boolean;
  /** The agent was set up not to record its params. */
  withheld: boolean;
  /** The names by which other events find it. */
  names: string[];
  requests: Request[];
  /** The times that it was put to the rules. */
  proposals: Proposal[];
  /** False while only its proposal tells of it. */
  logged: boolean;
  /** What the reader's own rules make of it. */
  match: RuleMatch | undefined;
  /** Of a script: the commands in its text by which it meets a rule. */
  quoted?: QuotedCommand[] | undefined;
  /** The latest success, or failing that the latest result. */
  result?: Result;
  firstSuccess?: Result | undefined;
  /** The latest failure, which is reported with the call in case an `outcome` event withdraws it. */
  failure?: Result | undefined;
  /** The latest `outcome` event that states a status. */
  stated?: Result;
  /** The files that its results say outright that it changed. */
  statedPaths?: Set<string>;
}

/** A call as the agent proposed it to the rules, before making it. */
export interface Proposal extends Intent {
  role: "proposal";
  callId: string;
  ruling: Ruling;
  call: Call;
}

/** A command that a rule matches: how often the session's scripts quote it, and the first times that it was proposed. */
export interface QuotedCommand {
  quotes: number;
  proposals: Proposal[];
}

export interface Result extends Place, Outcome {
  role: "result";
  toolCallId: string | null;
  /** Null where the result says that it is unknown, and undefined where it says nothing. */
  durationMs: number | null | undefined;
  message: string;
  files: string[];
  /** Set on an `outcome` event, which speaks of a result and is none itself. */
  amends?: { status: boolean; wasFailure: boolean | undefined };
  call?: Call;
}

export interface Request extends Intent {
  role: "request";
  /** The names that it gives for its call. With none, it waits for the next call that it describes. */
  callNames: string[];
  riskLevel: string | null;
  live: boolean;
  /** Set if a rule made the request. */
  ruling: Ruling | undefined;
  settled: boolean;
  decisions: Decision[];
  call?: Call | undefined;
}

export interface Decision extends Place {
  role: "decision";
  approvalId: string | null;
  verdict: Verdict;
  /** The verdict, or the agent's own word where that is not known. */
  word: string;
  verified: boolean;
  decidedBy: string | null;
  source: "person" | "rule";
  reason: string | null;
  /** Set if the server recorded it, on a request that a rule made. */
  ruling: Ruling | undefined;
  request?: Request;
  call?: Call | undefined;
}

export type Fact = Call | Proposal | Result | Request | Decision;

export function placeOf(event: RecordedEvent, marks: Marks, epoch: number): Place {
  const { seq, id, timestamp, receivedAt, actor, data } = event;
  return {
    seq,
    id: detached(id),
    timestamp,
    actor,
    untimed: timestamp === receivedAt,
    inherited: marks.inherited === true,
    restoredAway: marks.restoredAway === true,
    erased: event.erased !== undefined,
    channel: channelOf(data),
    epoch,
  };
}

/** The name that an agent's own id gives a call. No event id holds a space, so the two cannot collide. */
export const agentName = (callId: string): string => `agent ${callId}`;

const agentNames = (data: JsonObject): string[] =>
  typeof data.callId === "string" ? [agentName(data.callId)] : [];

const toolOf = (data: JsonObject): string => asString(data.tool) ?? "";

const erasedName = "(erased)";

// No object here starts with a spread: V8 is ten times slower to add members after one that does.
function intentOf(
  place: Place,
  data: JsonObject,
  readers: Readers,
  action: Action,
  readTerms: typeof termsOf = termsOf,
): Intent {
  const tool = toolOf(data);
  return {
    tool: place.erased ? erasedName : excerpt(tool),
    toolWord: wordOf(tool),
    kind: action.kind,
    paths: action.paths.map(detached),
    summary: excerpt(action.subject),
    terms: readTerms(action, data.params, readers.digest),
    ...place,
  };
}

export function readCall(
  place: Place,
  data: JsonObject,
  readers: Readers,
  nested: boolean,
  cwd: string | undefined,
): Call {
  const action = readers.classify(toolOf(data), data.params);
  return {
    role: "call",
    nested,
    withheld: data.withheld === true,
    names: [place.id, ...agentNames(data)],
    requests: [],
    proposals: [],
    logged: true,
    match: readers.match?.(toolOf(data), action, cwd),
    ...intentOf(place, data, readers, action),
  };
}

/** Its `call` stands in for the one that the agent's log has yet to tell of. */
export function readProposal(place: Place, data: JsonObject, readers: Readers, ruling: Ruling): Proposal {
  const call = readCall(place, data, readers, false, asString(data.cwd));
  call.names = [];
  call.logged = false;
  const { tool, toolWord, kind, paths, summary, terms } = call;
  const callId = detached(asString(data.callId) ?? "");
  return { role: "proposal", callId, ruling, call, tool, toolWord, kind, paths, summary, terms, ...place };
}

const pathOf = (file: Json): string | undefined => asString(isObject(file) ? file.path : file);

/** The files that the data of a result says outright that its call changed. */
export function statedFiles(data: JsonObject): string[] {
  return asArray(data.files).flatMap((file) => pathOf(file) || []);
}

export function readResult(place: Place, data: JsonObject): Result {
  const { duration_ms: duration } = data;
  const { status, failed } = outcomeOf(data);
  return {
    role: "result",
    toolCallId: optionalExcerpt(data.toolCallId),
    status,
    failed,
    durationMs: duration === null || (typeof duration === "number" && duration >= 0) ? duration : undefined,
    // A correction may yet make a failure of any result. Only text is cheap enough to keep for that.
    message: failed
      ? resultExcerpt(data)
      : excerpt((asString(data.result) ?? "").slice(0, limits.summaryCharsMax)),
    files: statedFiles(data).map(detached),
    ...place,
  };
}

export function readAmendment(place: Place, data: JsonObject): Result {
  const result = readResult(place, data);
  const wasFailure = data.was === undefined ? undefined : outcomeOf({ status: data.was }).failed;
  result.amends = { status: data.status !== undefined, wasFailure };
  return result;
}

export function readRequest(place: Place, event: RecordedEvent, readers: Readers): Request {
  const { data } = event;
  const ruling = rulingOf(event);
  const action = readers.classify(toolOf(data), data.params);
  const toolCallId = asString(data.toolCallId);
  return {
    role: "request",
    // A rule's request belongs to its proposal, and not to whatever else has the agent's id.
    callNames: [...(ruling ? [] : agentNames(data)), ...(toolCallId ? [toolCallId] : [])],
    riskLevel: optionalExcerpt(data.riskLevel),
    live: data.live === true,
    ruling,
    settled: false,
    decisions: [],
    ...intentOf(place, data, readers, action, ruling ? termsOf : requestTermsOf),
  };
}

export function readDecision(place: Place, event: RecordedEvent): Decision {
  const { data } = event;
  const verified = event.verified === true;
  const ruling = rulingOf(event);
  const source = isByRule(data) ? "rule" : "person";
  const verdict = decisionOf(data);
  return {
    role: "decision",
    approvalId: optionalExcerpt(data.approvalId),
    verdict,
    word: verdict === "unknown" ? excerpt(asString(data.decision) ?? "") || verdict : verdict,
    verified,
    decidedBy: verified ? deciderOf(event) : optionalExcerpt(data.decidedBy),
    source,
    ruling,
    reason: optionalExcerpt(data.reason),
    ...place,
  };
}
