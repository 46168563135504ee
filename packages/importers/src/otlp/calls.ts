/**
 * Works out which call each span is talking about. One call shows in up to five places: in the model's output, in
 * the tool's span, in the model's next input, and in an approval's request and decision. These come in any order,
 * in different traces, and often without the call's id.
 */
import { hash } from "node:crypto";
import { isObject, type Json, stringifyJson } from "@trajectory/core";
import { digest } from "../ids.ts";
import { clockSlackMs } from "./span-tree.ts";
import type { CallStep } from "./steps.ts";

/** How many calls on either side of a mention's time are compared with it. */
const neighboursMax = 128;
/** How many of a call's arguments are compared one by one. */
const fieldsMax = 16;

/** What tells one call from another, as digests. */
export interface CallIdentity {
  tool?: string;
  callId?: string;
  /** A digest of the arguments, then one of their only value if that is text, which is all that LangChain keeps. */
  args?: string[];
  /** A digest of each argument. Absent unless the arguments are an object. */
  fields?: string[];
}

/** A `CallStep` without its content, so that it can be stored. */
export interface Mention
  extends CallIdentity,
    Pick<CallStep, "kind" | "status" | "resultIndex" | "requestIndex"> {
  /** The event id that the call gets if this is its first mention. */
  id: string;
  trace: string;
  span: string;
  parent?: string;
  subagent?: string;
  /** When the span began, and when the step happened. Zero if the span has no times. */
  start: number;
  at: number;
  /** A digest of the result's text. */
  text?: string;
  denied?: true;
}

/** A call that a session held before these spans were read. */
export interface StoredCall
  extends CallIdentity,
    Pick<Call, "id" | "trace" | "start" | "asked" | "ran" | "result" | "masked"> {}

/** Some of a call's events. One is kept for every call of a file, and a `Set` would take four times the memory. */
type CallEvents = Partial<
  Record<"call" | "request" | "decision" | "result" | "outcome" | "params" | "seen", true>
>;

/** The events that a mention is the first to bring. */
export interface Verdict {
  callEventId: string;
  brings: CallEvents;
  /** The status of the call's result so far, and when its tool began. */
  status?: string;
  ranAt?: number;
}

interface Call extends CallIdentity {
  id: string;
  trace?: string;
  /** When the span that first mentioned it began, and when that mention was made. */
  start: number;
  at?: number;
  /** The `tool.call` event is yet to be written, because no mention has named the tool. */
  unnamed?: boolean;
  /** The stored content was redacted or cut, so it differs from the spans' without anything having been missed. */
  masked?: boolean;
  asked?: boolean;
  /** When the span of the model that asked for it began. */
  askedAt?: number;
  ran?: { mention: string; span: string; parent?: string; start: number };
  result?: { id: string; status?: string; text?: string };
  returned?: Pick<Mention, "at" | "resultIndex" | "text">;
  brought?: CallEvents;
}

export function identityOf({
  tool,
  callId,
  params,
}: Pick<CallStep, "tool" | "callId" | "params">): CallIdentity {
  const entries = isObject(params)
    ? Object.entries(params).filter(([, value]) => value !== undefined)
    : undefined;
  const fields = entries?.map((entry) => digest(entry)).sort();
  const only = entries?.length === 1 ? entries[0]?.[1] : undefined;
  // OpenAI Agents calls a handoff `transfer_to_x`, and its span is `handoff_to_X` with arguments of its own.
  const name = tool?.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const isHandoff = name?.startsWith("handoffto");
  const hasArgs = params !== undefined && !isHandoff;
  return {
    tool: name === undefined ? undefined : digest(name.replace(/^handoffto/, "transferto")),
    callId: callId && digest(callId),
    args: hasArgs
      ? [digest(fields ?? params), ...(typeof only === "string" ? [digest(only)] : [])]
      : undefined,
    fields: hasArgs ? fields?.slice(0, fieldsMax) : undefined,
  };
}

/** The same for a value and for its JSON text, however that is spaced. */
export function textDigest(result: Json | undefined): string | undefined {
  if (result === undefined) return undefined;
  const text =
    typeof result === "string"
      ? result.replace(/^\s*[[{].*/s, (json) => json.replace(/\s+/g, ""))
      : stringifyJson(result).replace(/\s+/g, "");
  return hash("sha256", text, "buffer").toString("hex", 0, 10);
}

type Clue = "callId" | "args" | "trace";

/** The keys under which a call is looked up, from the surest clue to the weakest. */
function keysOf({ callId, tool, args = [] }: CallIdentity, trace = "", subagent = ""): [Clue, string][] {
  const keys: [Clue, string][] = args.map((one) => ["args", `${subagent} ${tool} ${one}`]);
  if (callId) keys.unshift(["callId", `${subagent} ${callId}`]);
  if (tool) keys.push(["trace", `${subagent} ${tool} ${trace}`]);
  return keys;
}

const differ = <T>(left: T | undefined, right: T | undefined): boolean =>
  left !== undefined && right !== undefined && left !== right;
const sameArgs = (call: Call, { args }: Mention): boolean =>
  !args || !call.args || !!call.masked || call.args.some((one) => args.includes(one));
const notAfter = (earlier: number, later: number): boolean =>
  !earlier || !later || earlier <= later + clockSlackMs;

/** Whether a call that shares this clue with a mention can be the one that is meant. */
function fits(call: Call, mention: Mention, clue: Clue): boolean {
  const { kind, start, at } = mention;
  if (differ(call.tool, mention.tool) && call.trace !== mention.trace) return false;
  // Some instrumentations give a tool's span an id of their own.
  if (differ(call.callId, mention.callId) && !(kind === "ran" && clue === "args" && call.asked)) return false;
  if (kind === "ran") {
    if (call.ran || (clue === "trace" && !call.asked && !call.returned)) return false;
    // Clocks differ where a tool runs on another machine, so the same id and arguments outrank the times.
    const isSure = clue === "callId" && sameArgs(call, mention);
    return (
      isSure ||
      ((!call.asked || notAfter(call.askedAt ?? call.start, start)) &&
        notAfter(start, call.returned?.at ?? 0))
    );
  }
  if (clue !== "callId" && call.fields && !sameArgs(call, mention)) return false;
  if (kind === "asked") return !call.asked && notAfter(start, call.at ?? call.start);
  const { returned } = call;
  // A call is held and decided before its result goes back to the model.
  if (kind !== "returned") return clue === "callId" || notAfter(start, returned?.at ?? 0);
  if (!returned) return notAfter(call.start, at);
  return (
    sameArgs(call, mention) &&
    (!differ(returned.resultIndex, mention.resultIndex) ||
      (clue === "callId" && returned.text === mention.text && call.trace === mention.trace))
  );
}

/** The calls of one session and of its subagents. The same mentions in the same order give the same verdicts. */
export class Calls {
  /** Each list is in the order of `start`. */
  readonly #lists = new Map<string, Call[]>();
  /** The call that a mention's id names, or that a tool's span was stored as the result of. */
  readonly #byMention = new Map<string, Call>();
  readonly #verdicts = new Map<string, Verdict>();
  #lastHeld: { span: string; calls: Call[] } | undefined;

  addStored(stored: StoredCall): void {
    const call: Call = { ...stored };
    this.#byMention.set(call.id, call);
    if (call.ran) this.#byMention.set(call.ran.mention, call);
    this.#index(call, keysOf(call, call.trace));
  }

  verdictOn(mentionId: string): Verdict | undefined {
    return this.#verdicts.get(mentionId);
  }

  add(mention: Mention): void {
    const { kind, requestIndex } = mention;
    const twin = kind === "ran" ? this.#find(mention, (call) => isTwin(call, mention)) : undefined;
    const known =
      requestIndex === undefined
        ? (this.#byMention.get(mention.id) ??
          twin ??
          this.#find(mention, (call, clue) => fits(call, mention, clue)))
        : this.#lastHeld?.calls[requestIndex];
    if (!known && requestIndex !== undefined) {
      this.#verdicts.set(mention.id, { callEventId: mention.id, brings: {} });
      return;
    }
    const call = known ?? {
      id: mention.id,
      trace: mention.trace,
      start: mention.start,
      at: mention.at,
      unnamed: true,
    };
    const verdict: Verdict = {
      callEventId: call.id,
      brings: {},
      status: call.result?.status,
      ranAt: call.ran?.start,
    };
    this.#verdicts.set(mention.id, verdict);
    if (call === twin && call.ran?.span !== mention.span) {
      if (mention.status === "error" && verdict.status !== "error") this.#takeResult(call, mention, verdict);
      return;
    }
    const bringOnce = (event: "request" | "decision" | "params" | "seen"): void => {
      call.brought ??= {};
      if (!call.brought[event]) verdict.brings[event] = true;
      call.brought[event] = true;
    };

    if (mention.tool && (call.unnamed || call.id === mention.id)) verdict.brings.call = true;
    if (hasTruerParams(call, mention)) bringOnce("params");
    this.#learn(call, mention);
    // A tool that ran was not refused, whatever its output says.
    const denied = mention.denied && !(kind === "returned" && call.result?.status === "success");
    if (kind === "held" || kind === "decided" || denied) bringOnce("request");
    if (kind === "decided" || denied) bringOnce("decision");
    if (kind === "held") this.#hold(call, mention);
    if (kind === "asked") [call.asked, call.askedAt] = [true, mention.start];
    if (kind === "ran")
      call.ran = { mention: mention.id, span: mention.span, parent: mention.parent, start: mention.start };
    if (kind === "ran" || kind === "returned") this.#takeResult(call, mention, verdict);
    if (kind === "returned" && mention.resultIndex !== undefined) {
      call.returned ??= { at: mention.at, resultIndex: mention.resultIndex, text: mention.text };
      if (mention.text && !call.masked && mention.text !== call.result?.text) bringOnce("seen");
    }
  }

  #takeResult(call: Call, { id, kind, status, text }: Mention, verdict: Verdict): void {
    const resultId = resultIdOf(kind, id, call.id);
    if (!call.result || (call.result.id === resultId && !call.brought?.result)) {
      call.result ??= { id: resultId, status, text };
      call.brought ??= {};
      call.brought.result = true;
      verdict.brings.result = true;
    } else if (kind === "ran") {
      verdict.brings.outcome = true;
      call.result = { ...call.result, status };
    }
  }

  #hold(call: Call, { span }: Mention): void {
    if (this.#lastHeld?.span !== span) this.#lastHeld = { span, calls: [] };
    this.#lastHeld.calls.push(call);
  }

  #learn(call: Call, mention: Mention): void {
    const had = new Set(keysOf(call, call.trace, mention.subagent).map(([, key]) => key));
    if (mention.tool) call.unnamed = false;
    call.tool ??= mention.tool;
    call.callId ??= mention.callId;
    if (!call.args || (!call.fields && mention.fields))
      Object.assign(call, { args: mention.args, fields: mention.fields });
    this.#index(
      call,
      keysOf(call, call.trace, mention.subagent).filter(([, key]) => !had.has(key)),
    );
  }

  #index(call: Call, keys: [Clue, string][]): void {
    for (const [, key] of keys) {
      const list = this.#lists.get(key);
      if (list) list.splice(placeIn(list, call.start), 0, call);
      else this.#lists.set(key, [call]);
    }
  }

  /** Of the calls that pass the test under the surest clue, the nearest in time, and of those the first. */
  #find(mention: Mention, test: (call: Call, clue: Clue) => boolean): Call | undefined {
    const distance = ({ start, returned }: Call): number =>
      returned && returned.resultIndex === mention.resultIndex && returned.at === mention.at
        ? -1
        : Math.abs(start - mention.start);
    for (const [clue, key] of keysOf(mention, mention.trace, mention.subagent)) {
      const list = this.#lists.get(key) ?? [];
      const place = placeIn(list, mention.start);
      let best: Call | undefined;
      for (const call of list.slice(Math.max(0, place - neighboursMax), place + neighboursMax))
        if (test(call, clue) && (!best || distance(call) < distance(best))) best = call;
      if (best) return best;
    }
    return undefined;
  }
}

/** A result that a tool's span brings is named for that span, as release 0.1.0 named it. */
export const resultIdOf = (kind: CallStep["kind"], mentionId: string, callEventId: string): string =>
  kind === "ran" ? mentionId.replace(/:call$/, ":result") : `${callEventId}:returned`;

/** Two instrumentations, such as a framework's and an MCP client's, may each put a span around one run of a tool. */
const isTwin = (call: Call, mention: Mention): boolean =>
  !!call.ran &&
  call.tool === mention.tool &&
  (call.ran.span === mention.parent || call.ran.parent === mention.span) &&
  !differ(call.callId, mention.callId) &&
  sameArgs(call, mention);

/**
 * Whether the tool got other arguments than the call's event has: because a person or a hook changed them, or
 * because the event came from a span that lacked them. Defaults that a framework adds are no change.
 */
function hasTruerParams(call: Call, { kind, fields }: Mention): boolean {
  if (!fields || call.masked || call.unnamed) return false;
  if (!call.fields) return kind === "ran" || call.result !== undefined;
  return (
    kind === "ran" && call.fields.length < fieldsMax && !call.fields.every((field) => fields.includes(field))
  );
}

/** The index after the last call that began at or before `start`. */
function placeIn(list: Call[], start: number): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((list[middle]?.start ?? 0) <= start) low = middle + 1;
    else high = middle;
  }
  return low;
}
