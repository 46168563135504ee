import type { LogRecord } from "../events/record.ts";
import type { Commit } from "../ports/commits.ts";
import type { Classify } from "../session/action.ts";
import { SessionFold } from "../session/fold.ts";
import type { Log } from "./log.ts";

/** A call's result is looked for among this many events after its proposal. */
const eventsMax = 5000;

/** Whether a result of the proposed call has been recorded since the proposal. */
export async function hasCallEnded(
  log: Log,
  head: Commit,
  proposal: LogRecord,
  classify: Classify,
): Promise<boolean> {
  const fold = new SessionFold({ classify });
  const proposed = fold.add(proposal.event);
  if (proposed?.role !== "proposal" || proposal.seq === head.last) return false;
  const range = { first: proposal.seq + 1, last: Math.min(head.last, proposal.seq + eventsMax) };
  for await (const records of log.records(head, range)) {
    // An agent may log a call before it proposes it.
    const earlierIds = records.flatMap(({ event }) => {
      const fact = fold.add(event);
      return fact?.role === "result" && !fact.call ? (fact.toolCallId ?? []) : [];
    });
    for (const { seq, event } of (await log.indexes.find(head, earlierIds)).values())
      if (seq < proposal.seq) fold.add(event);
    if (proposed.call.result) return true;
  }
  return false;
}
