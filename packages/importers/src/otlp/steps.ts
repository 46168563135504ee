/** The steps of an agent's run that one span shows: what was said, and what became of each call. */
import { asArray, asObject, asString, type Json } from "@trajectory/core";
import { decoded } from "./attributes.ts";
import type { Failure } from "./conventions.ts";
import { type CallPart, callOf, type Message, type Part, type ResultPart } from "./messages.ts";
import type { Span } from "./request.ts";

/** A message. `position` is its place in the span's input or output, and `segment` its place in that message. */
export interface Speech {
  kind: "user.message" | "agent.message" | "agent.thinking" | "system";
  data: { content: string; attachments?: Json[] };
  position: number;
  segment: number;
}

/**
 * Something that a span says of a tool call: that the model `asked` for it, that it `ran`, that its result was
 * `returned` to the model, that it was `held` for approval, or that this was `decided`.
 */
export interface CallStep extends Omit<CallPart, "kind">, Omit<ResultPart, "kind"> {
  kind: "asked" | "ran" | "returned" | "held" | "decided";
  /** Of a result in a model's input: how many results stand before it in the history. */
  resultIndex?: number;
  /** Of a decision that names no call: the place of its request among those that were held last. */
  requestIndex?: number;
  decision?: string;
  reason?: string;
}

export type Step = Speech | CallStep;

export const isSpeech = (step: Step): step is Speech => "data" in step;

/** A model's input repeats the whole history. Only what follows the model's last message is new. */
export function inputSteps(input: Message[]): Step[] {
  const newFrom = input.findLastIndex(({ role }) => role === "assistant") + 1;
  const answerFrom = input.slice(0, newFrom).findLastIndex(({ role }) => role !== "assistant") + 1;
  const systemEnd = input.findIndex(({ role }) => role !== "system");
  const calls = new CallFinder(input.slice(answerFrom, newFrom).flatMap(({ parts }) => parts));
  let resultIndex = input.slice(0, newFrom).flatMap(({ parts }) => parts.filter(isResult)).length;
  return input.slice(newFrom).flatMap(({ role, parts }, index) => {
    const position = newFrom + index;
    const steps = parts.flatMap((part): Step[] =>
      isResult(part) ? [{ ...calls.returned(part), resultIndex: resultIndex++ }] : calls.approval(part),
    );
    if (role === "user") steps.push(...speechOf("user.message", parts, position, 0));
    if (role === "system" && systemEnd >= 0 && position > systemEnd)
      steps.push(...speechOf("system", parts, position, 0));
    return steps;
  });
}

/** An agent's span may list the parts of all its model calls as one message, so a result starts a new segment. */
export function outputSteps(output: Message[]): Step[] {
  const calls = new CallFinder(output.flatMap(({ parts }) => parts));
  return output.flatMap(({ role, parts }, position) => {
    const segments: Part[][] = [[]];
    for (const [index, part] of parts.entries()) {
      if (!isResult(part) && parts[index - 1]?.kind === "result") segments.push([]);
      segments.at(-1)?.push(part);
    }
    return segments.flatMap((own, segment): Step[] => [
      ...(role === "user" || role === "tool"
        ? []
        : [
            ...speechOf("agent.thinking", own, position, segment),
            ...speechOf("agent.message", own, position, segment),
          ]),
      ...own.flatMap((part): Step[] => {
        if (part.kind === "call") return part.tool ? [{ ...part, kind: "asked" }] : [];
        return isResult(part) ? [calls.returned(part)] : calls.approval(part);
      }),
    ]);
  });
}

const isResult = (part: Part): part is ResultPart => part.kind === "result";

function speechOf(kind: Speech["kind"], parts: Part[], position: number, segment: number): Speech[] {
  const wanted = kind === "agent.thinking" ? "thinking" : "text";
  const content = parts.flatMap((part) => (part.kind === wanted ? part.text : [])).join("\n");
  const attachments = parts.flatMap((part) =>
    part.kind === "attachment" && wanted === "text" ? [part.value] : [],
  );
  if (!content && attachments.length === 0) return [];
  return [{ kind, position, segment, data: attachments.length > 0 ? { content, attachments } : { content } }];
}

/** Finds, among the parts of a model's answer, the call that a result or an approval is about. */
class CallFinder {
  readonly #unanswered: Set<CallPart>;
  readonly #byId = new Map<string | undefined, CallPart>();
  readonly #callIdsByApproval = new Map<string | undefined, string | undefined>();

  constructor(parts: Part[]) {
    this.#unanswered = new Set(parts.filter((part) => part.kind === "call"));
    for (const part of parts) {
      if (part.kind === "call" && part.callId) this.#byId.set(part.callId, part);
      if (part.kind === "request") this.#callIdsByApproval.set(part.approvalId, part.callId);
    }
  }

  /** Where calls have no ids, results answer them in order. */
  returned(part: ResultPart): CallStep {
    let call = this.#byId.get(part.callId);
    for (const next of call ? [] : this.#unanswered) {
      if ((next.callId && part.callId) || (part.tool && next.tool !== part.tool)) continue;
      call = next;
      break;
    }
    if (call) this.#unanswered.delete(call);
    return {
      ...part,
      kind: "returned",
      callId: part.callId ?? call?.callId,
      tool: call?.tool ?? part.tool,
      params: call?.params,
    };
  }

  approval(part: Part): CallStep[] {
    if (part.kind !== "request" && part.kind !== "decision") return [];
    const callId = this.#callIdsByApproval.get(part.approvalId);
    if (!callId) return [];
    const step = { ...this.#byId.get(callId), callId, reason: part.reason };
    return [
      part.kind === "request"
        ? { ...step, kind: "held" }
        : { ...step, kind: "decided", decision: part.decision },
    ];
  }
}

/** LangChain's human-in-the-loop middleware lists the calls that it holds in the interrupt that it throws. */
export function heldByInterrupt({ message, pause }: Failure): CallStep[] {
  const interrupts = pause ? asArray(decoded(message.split("\n\n", 1)[0])) : [];
  return interrupts
    .flatMap((interrupt) => asArray(asObject(asObject(interrupt).value).actionRequests))
    .map((request) => ({ ...callOf(asObject(request)), kind: "held" }));
}

const resumeDecisions = new Map([
  ["approve", "allowed"],
  ["edit", "allowed"],
  ["reject", "denied"],
  ["respond", "denied"],
]);

/** The input of a LangGraph run that resumes from such an interrupt has a decision for each call, in order. */
export function decidedByResume({ attributes }: Span): CallStep[] {
  const text = asString(attributes["input.value"]);
  if (!text?.startsWith('{"lg_name":"Command"')) return [];
  return asArray(asObject(asObject(decoded(text)).resume).decisions).map((entry, requestIndex) => {
    const { type, message } = asObject(entry);
    const decision = resumeDecisions.get(asString(type) ?? "") ?? "unknown";
    return { kind: "decided", requestIndex, decision, reason: asString(message) };
  });
}
