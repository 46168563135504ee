import { hash } from "node:crypto";
import { isKind } from "../base/errors.ts";
import type { Notice } from "../derived/notices/notice.ts";
import { auditSettings } from "../guard/audit-settings.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { classifier } from "../session/action.ts";
import type { Call } from "../session/facts.ts";
import { SessionFold } from "../session/fold.ts";
import { guardingOf, isRuledInside } from "../session/guarding.ts";

/** A call and its proposal are joined only if they are within this many events of each other. */
const joinEventsMax = 10_000;
/** An agent logs a call and then runs its hook, so `watch` can bring the call a moment before the proposal. */
const hookSeconds = 5;
/** Of several calls that a model makes at once, the later ones wait while a person decides on the first. */
const decisionSeconds = 900;

export interface Checked {
  /** The matches of calls that went past the guard. */
  unguarded: Notice[];
  /** The matches of calls that have not run, and may yet be proposed within `waitSeconds`. */
  open: Notice[];
  waitSeconds: number;
}

/** Sets aside the matches of logged calls that the guard saw. Those were announced when they were proposed. */
export async function checkMatches(
  parts: Pick<Runtime, "config" | "log">,
  sessionId: string,
  matches: Notice[],
): Promise<Checked> {
  const { calls, guarded } = await readCalls(parts, sessionId, matches);
  const unproposed = matches.filter(({ seq }) => {
    const call = calls.get(seq);
    if (!call || isRuledInside(call)) return false;
    const { guarded, outage } = guardingOf(call);
    // The report of an outage has been announced too.
    return !guarded && !outage;
  });
  return {
    unguarded: unproposed.filter(({ seq }) => calls.get(seq)?.result),
    open: unproposed.filter(({ seq }) => !calls.get(seq)?.result),
    waitSeconds: guarded ? decisionSeconds : hookSeconds,
  };
}

/** The calls around the matches, each under the seq of its first account, and whether the session uses the guard. */
async function readCalls(
  { config, log }: Pick<Runtime, "config" | "log">,
  sessionId: string,
  matches: Notice[],
): Promise<{ calls: Map<number, Call>; guarded: boolean }> {
  const calls = new Map<number, Call>();
  const seen = new WeakSet<Call>();
  const seqs = new Set(matches.map(({ seq }) => seq));
  let guarded = false;
  try {
    const head = await log.open(sessionId);
    const fold = new SessionFold({
      classify: classifier(config.report),
      digest: (text) => hash("sha256", text),
      match: auditSettings(config, head.access.project).match,
    });
    const first = Math.max(1, Math.min(...seqs) - joinEventsMax);
    const last = Math.min(head.last, Math.max(...seqs) + joinEventsMax);
    for await (const block of log.marked(head, { first, last })) {
      for (const { record, ...marks } of block) {
        const fact = fold.add(record.event, marks);
        guarded ||= fact?.role === "proposal";
        // A log and telemetry may both tell of one call.
        if (fact?.role !== "call" || !seqs.has(record.seq) || seen.has(fact)) continue;
        seen.add(fact);
        calls.set(record.seq, fact);
      }
    }
  } catch (error) {
    if (!isKind(error, "gone")) throw error;
  }
  return { calls, guarded };
}
