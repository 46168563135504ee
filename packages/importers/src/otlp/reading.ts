/** Reads a span once, into everything that later stages need of it. */
import type { JsonObject } from "@trajectory/core";
import { digest } from "../ids.ts";
import { conversationOf, type Failure, failureOf, graphNodesOf, kindOf, modelOf } from "./conventions.ts";
import type { Span } from "./request.ts";
import { allAttributes, contentOf } from "./span-content.ts";
import type { SpanSummary } from "./span-summary.ts";
import { spanUsage } from "./span-usage.ts";
import { decidedByResume, heldByInterrupt, inputSteps, isSpeech, outputSteps, type Step } from "./steps.ts";
import { type ToolRun, toolRunOf } from "./tool-span.ts";

/** How many of a span's messages and calls are compared with those of the spans around it. */
const comparedStepsMax = 200;

export interface Reading {
  span: Span;
  summary: SpanSummary;
  system?: string;
  /** The steps that precede the span's start, and those that its end brings. */
  input: Step[];
  output: Step[];
  /** The digest of each step that a span around this one may repeat. */
  digests: Map<Step | Failure, string>;
  run?: ToolRun;
  failure?: Failure;
}

/** Groups spans by their trace. */
export function readTraces(spans: readonly Span[]): Map<string, Reading[]> {
  const traces = new Map<string, Reading[]>();
  for (const span of spans) {
    const readings = traces.get(span.traceId) ?? [];
    traces.set(span.traceId, readings);
    readings.push(readingOf(span));
  }
  return traces;
}

export const speechDigest = (kind: string, content: string): string => digest([kind, content.trim()]);

function readingOf(span: Span): Reading {
  const kind = kindOf(span);
  const thrown = failureOf(span);
  const failure = thrown?.pause ? undefined : thrown;
  const use = kind === "tool" ? toolRunOf(span, failure) : undefined;
  const content = use ? undefined : contentOf(span);
  const input = content ? [...decidedByResume(span), ...inputSteps(content.input)] : [];
  const output = content ? [...outputSteps(content.output), ...(thrown ? heldByInterrupt(thrown) : [])] : [];
  // A tool that pauses the run has not run. It runs in another span once the run is resumed.
  const run = thrown?.pause ? undefined : use;
  if (use) {
    const { rest: _, ...step } = use;
    output.push({ kind: run ? "ran" : "held", ...step });
  }

  const digests: Reading["digests"] = new Map();
  for (const step of [...input, ...output]) {
    if (isSpeech(step)) digests.set(step, speechDigest(step.kind, step.data.content));
    else if (step.kind === "asked")
      digests.set(step, digest(["call", step.tool, step.callId ?? step.params ?? null]));
  }
  if (failure) digests.set(failure, digest(["error", failure.message]));

  const digestsOf = (steps: (Step | Failure)[]): string[] | undefined => {
    const found = [...new Set(steps.flatMap((step) => digests.get(step) ?? []))];
    return found.length > 0 ? found.slice(-comparedStepsMax) : undefined;
  };
  const usage = spanUsage(allAttributes(span));
  const opening = content?.input.find(({ role }) => role === "user");
  const nodes = graphNodesOf(span);
  const summary: SpanSummary = {
    id: span.spanId,
    parent: span.parentSpanId,
    digest: digest(spanRecord(span)),
    kind,
    start: span.startMs,
    end: span.endMs,
    conversation: conversationOf(span),
    acts: use || usage || modelOf(span) || [...input, ...output].some(isSpeech) ? true : undefined,
    tells: digestsOf([...input, ...(failure ? [failure] : [])]),
    answers: use ? undefined : digestsOf(output),
    usage,
    asks: (!use && output.some((step) => step.kind === "asked")) || undefined,
    instructs: content?.system ? true : undefined,
    thread: opening && digest([content?.system ?? null, opening.parts]),
    opensThread: (opening && content?.input.every(({ role }) => role !== "assistant")) || undefined,
    enclosingTool: nodes.enclosingTool,
    toolNode: use && nodes.own,
  };
  return { span, summary, system: content?.system, input, output, digests, run, failure };
}

/** The span as events keep it, in `data.span`. */
export function spanRecord(span: Span, attributes = span.attributes): JsonObject {
  const { traceId, spanId, parentSpanId, name, scope, startMs, endMs, statusMessage, events, links } = span;
  return {
    name,
    traceId,
    spanId,
    parentSpanId,
    scope,
    start: startMs,
    end: endMs,
    status: span.failed ? "error" : undefined,
    statusMessage,
    attributes,
    events: events.length > 0 ? events : undefined,
    links: links.length > 0 ? links : undefined,
  };
}
