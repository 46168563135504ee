import type { Usage } from "../usage.ts";
import { traceSessionId } from "./conventions.ts";
import type { SpanDecision, SpanSummary } from "./span-summary.ts";
import { isBoundary, SpanTree } from "./span-tree.ts";
import { usageBeyond } from "./span-usage.ts";
import { isModelWork, modelWorkMark, Subagents } from "./subagents.ts";

const usageMark = "usage";
export const answerMark = "answer";
export const systemMark = "system";

const marksOf = (span: SpanDecision): string[] =>
  [
    ...(span.tells ?? []),
    ...(span.answers ?? []),
    span.usage && usageMark,
    span.answers && answerMark,
    span.instructs && systemMark,
    isModelWork(span) && modelWorkMark,
  ].filter((mark) => typeof mark === "string");

/** Whether a span's output is stored already, as that span's own, so that the spans inside it must not add it. */
const keepsAnswers = (span: SpanDecision, known: SpanDecision | undefined): boolean =>
  !!known?.answers?.some((one) => one === answerMark || span.answers?.includes(one));

/**
 * One trace, as far as it has arrived. A stored event cannot move or change, so each span's session, and which of
 * its messages and tokens count, are decided once, from the spans that are known then.
 */
export class Trace {
  readonly #tree = new SpanTree<SpanDecision>();
  readonly #subagents = new Subagents(this.#tree);
  /** The tokens that a span has counted and that its descendants have not yet accounted for. */
  readonly #credit = new Map<string, Usage | undefined>();
  #conversation: string | undefined;
  #workIsApart = false;
  #hasOwnSession = false;

  constructor(readonly id: string) {}

  /** Takes in decisions that were made earlier, in their order. */
  restore(decisions: readonly SpanDecision[]): void {
    for (const decision of decisions) this.#link(decision);
    for (const decision of decisions) this.#book(decision);
  }

  /** Decides on the spans that are new, and returns those decisions. */
  admit(summaries: readonly SpanSummary[]): SpanDecision[] {
    const before = new Map<SpanDecision, SpanDecision | undefined>();
    for (const summary of summaries) {
      const known = this.#tree.get(summary.id);
      if (known?.version) continue;
      // V8 makes an object that begins with a spread, and then gains members, several times as large.
      const decision: SpanDecision = { version: 2, ...summary };
      this.#link(decision);
      before.set(decision, known);
    }
    const decisions = [...before.keys()].sort((a, b) => (a.end ?? 0) - (b.end ?? 0));
    for (const decision of decisions) {
      const ancestors = this.#tree.ancestors(decision);
      const known = before.get(decision);
      decision.conversation =
        known?.conversation ??
        decision.conversation ??
        ancestors.find((one) => one.conversation)?.conversation ??
        this.#conversation;
      // Once some of a trace's work is in the trace's own session, the rest joins it there.
      if (known?.apart || (!known?.conversation && (this.#workIsApart || !decision.conversation)))
        decision.apart = true;
      decision.subagent = this.#subagents.agentOf(decision);
      if (decision.kind === "tool") decision.started = this.#subagents.startedBy(decision);
      const earlier = this.#wrappers(decision, ancestors).filter((one) =>
        before.has(one)
          ? keepsAnswers(one, before.get(one))
          : !one.version || one.subagent === decision.subagent,
      );
      this.#findRepeats(decision, earlier, known);
      this.#book(decision);
    }
    return decisions;
  }

  decisionOn(spanId: string): SpanDecision {
    const decision = this.#tree.get(spanId);
    if (!decision) throw new Error(`The span ${spanId} was not admitted to its trace.`);
    return decision;
  }

  /** The session of the span's main agent. */
  sessionOf({ apart, conversation }: SpanDecision): string {
    return (!apart && conversation) || traceSessionId(this.id);
  }

  get hasOwnSession(): boolean {
    return this.#hasOwnSession;
  }

  #link(span: SpanDecision): void {
    this.#tree.add(span, marksOf(span));
    this.#conversation ??= span.conversation;
  }

  /** The spans above this one that may repeat it. */
  #wrappers(span: SpanDecision, ancestors: SpanDecision[]): SpanDecision[] {
    const boundary = [span, ...ancestors].findIndex(isBoundary);
    const near = ancestors.filter(({ kind }, index) => kind !== "model" || boundary < 0 || index < boundary);
    if (!span.tells && !span.answers && !span.usage) return near;
    return [...near, ...this.#tree.presumedAncestors(span).filter(({ kind }) => kind === "wrapper")];
  }

  /** The innermost span records a thing, unless one of the wrappers that arrived `earlier` already has. */
  #findRepeats(span: SpanDecision, earlier: SpanDecision[], known: SpanDecision | undefined): void {
    const isBelow = this.#tree.marksBelow(span);
    const recordedAbove = (mark: string): boolean =>
      earlier.some(
        ({ tells, answers, repeats }) =>
          (tells?.includes(mark) || answers?.includes(mark)) && !repeats?.includes(mark),
      );
    // A wrapper's output is put together from that of the model calls inside it, in ways that no digest matches.
    const answerIsBelow = isBelow(answerMark) && !keepsAnswers(span, known);
    const repeats = marksOf(span).filter((mark) => {
      if (mark === modelWorkMark || mark === usageMark) return false;
      return (
        (mark === answerMark || span.answers?.includes(mark) ? answerIsBelow : isBelow(mark)) ||
        recordedAbove(mark)
      );
    });
    if (repeats.length > 0) span.repeats = repeats;
    if (!span.usage || (isBelow(usageMark) && !known?.counts)) return;
    span.coveredBy = earlier.find(({ id }) => this.#credit.has(id))?.id;
    span.counts = usageBeyond(span.usage, this.#credit.get(span.coveredBy ?? "")) ?? null;
  }

  #book(span: SpanDecision): void {
    const { id, version, apart, acts, usage, counts, coveredBy = "" } = span;
    if (apart) this.#hasOwnSession = true;
    if (apart && acts) this.#workIsApart = true;
    if (!version) return;
    this.#subagents.add(span);
    if (!usage || counts === undefined) return;
    const credit = this.#credit.get(coveredBy);
    if (credit) this.#credit.set(coveredBy, usageBeyond(credit, usage));
    this.#credit.set(id, usage);
  }
}
