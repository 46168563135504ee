import type { SpanDecision } from "./span-summary.ts";
import { clockSlackMs, remember, type SpanTree } from "./span-tree.ts";

/** The key of the agent that a trace begins with. */
const mainAgent = "";

export const modelWorkMark = "model work";

export const isModelWork = (span: SpanDecision): boolean =>
  span.kind !== "tool" && !!(span.kind === "model" || span.usage || span.thread || span.answers);

/**
 * Decides which agent each span of a trace belongs to. A model that is called inside a tool's span is a subagent.
 * Spans are exported as they end, so a subagent's first spans often arrive before the tool's span that would say
 * so, and then their times and their messages have to tell.
 */
export class Subagents {
  /** The agent that works directly inside each span, whether or not that span has arrived. */
  readonly #inside = new Map<string, string>();
  /** The latest model call of each recent thread. */
  readonly #threads = new Map<string, SpanDecision>();

  constructor(private readonly tree: SpanTree<SpanDecision>) {}

  /** The key of the subagent whose work this span is, or undefined for the main agent's. */
  agentOf(span: SpanDecision): string | undefined {
    if (span.enclosingTool) return span.enclosingTool;
    const ancestors = this.tree.ancestors(span);
    for (const ancestor of ancestors) {
      const started =
        ancestor.kind === "tool" && (isModelWork(span) ? this.#keyOf(ancestor) : this.startedBy(ancestor));
      if (started) return started;
      if (ancestor.subagent) return ancestor.subagent;
    }
    const missing = this.tree.missingAncestor(span);
    if (!missing) return undefined;
    const ids = [...(span.kind === "tool" ? [] : [span.id]), ...ancestors.map(({ id }) => id), missing];
    const known = ids.map((id) => this.#inside.get(id)).find((key) => key !== undefined);
    return (known ?? this.#presumedAgent(span, missing)) || undefined;
  }

  /** The key of the subagent that a tool's span has been seen to start. */
  startedBy(tool: SpanDecision): string | undefined {
    return (this.tree.marksBelow(tool)(modelWorkMark) && this.#keyOf(tool)) || undefined;
  }

  #keyOf(tool: SpanDecision): string {
    return this.#inside.get(tool.id) ?? tool.toolNode ?? tool.id;
  }

  #presumedAgent(span: SpanDecision, missing: string): string | undefined {
    if (!span.thread) return undefined;
    const earlier = this.#threads.get(span.thread);
    if (earlier && !span.opensThread) return earlier.subagent;
    const tool = this.tree.presumedAncestors(span).find(({ kind }) => kind === "tool");
    if (tool) return this.#keyOf(tool);
    // A new thread that opens while another's calls are under way was opened by one of those calls.
    const isWaiting = ({ asks, thread, parent, end = 0 }: SpanDecision): boolean =>
      !!asks &&
      thread !== span.thread &&
      !!parent &&
      parent !== missing &&
      !this.tree.get(parent) &&
      end <= (span.start ?? 0) + clockSlackMs;
    return span.opensThread && [...this.#threads.values()].some(isWaiting) ? span.id : earlier?.subagent;
  }

  /** Learns from a span whose agent has been decided. */
  add(span: SpanDecision): void {
    if (span.thread && span.kind !== "wrapper") remember(this.#threads, span.thread, span);
    const inherited = span.kind === "tool" ? undefined : this.#inside.get(span.id);
    const key = span.subagent ?? (isModelWork(span) || span.kind === "tool" ? mainAgent : inherited);
    if (key === undefined) return;
    for (let id = span.parent; id && !this.#inside.has(id); ) {
      const parent = this.tree.get(id);
      // A tool that only calls other tools has no agent inside it.
      if (parent?.kind === "tool" && span.kind === "tool") return;
      this.#inside.set(id, key);
      id = parent?.kind === "tool" ? undefined : parent?.parent;
    }
  }
}
