import type { Usage } from "../usage.ts";
import type { TreeSpan } from "./span-tree.ts";

/** What the other spans of a trace need to know of a span. It is stored, so it holds none of the span's content. */
export interface SpanSummary extends TreeSpan {
  /** A digest of the whole span. */
  digest: string;
  conversation?: string;
  /** The span is a model's or a tool's work, and not plumbing such as an HTTP call. */
  acts?: true;
  /** Digests of what a wrapper may repeat: the span's new input and its error, and its output. */
  tells?: string[];
  answers?: string[];
  usage?: Usage;
  /** The span's output asks for tools. */
  asks?: true;
  /** The span has a system prompt. */
  instructs?: true;
  /** A digest of the system prompt and the first user message, which the model calls of one agent share. */
  thread?: string;
  /** The model has not spoken yet in this thread. */
  opensThread?: true;
  /** Keys of LangGraph's nodes: the tool node above a subagent's span, and a tool span's own node. */
  enclosingTool?: string;
  toolNode?: string;
}

/** What was decided about a span when it first arrived. A retry is recorded by the same decision. */
export interface SpanDecision extends SpanSummary {
  /** Absent where an earlier release or another file recorded the span. It is decided anew if it comes again. */
  version?: 2;
  /** The span goes to the trace's own session, and not to its conversation's. */
  apart?: true;
  /** The key of the subagent whose work the span is, and of the one that a tool's span started. */
  subagent?: string;
  started?: string;
  /** Those of the span's marks (see `marksOf` in trace.ts) that stand for something which another span records. */
  repeats?: string[];
  /** The part of `usage` that no other span counts. Null if that is none, because a wrapper counted it all. */
  counts?: Usage | null;
  /** The wrapper that arrived first and has counted the rest of `usage`. */
  coveredBy?: string;
}
