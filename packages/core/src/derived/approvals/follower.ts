import type { LogRecord } from "../../events/record.ts";
import { LineState } from "../../session/line-state.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { Follower, Pass, Slice } from "../follower.ts";

/**
 * Keeps the sessions that have a waiting request in the catalog's `waiting` index. The index says only where to look:
 * the requests themselves are read from the log. An append marks its session before it is answered. This catches a
 * mark that could not be written, and the requests that a fork inherited.
 */
export function approvalsFollower(catalog: Catalog): Follower {
  function pass({ head, through, session }: Slice): Pass {
    if (through < head.last) return {};
    let pendingApprovals = 0;
    return {
      async store() {
        pendingApprovals = (await session.state(head)).ownApprovals.length;
      },
      changeEntry({ listing, approvalsSeq = 0 }) {
        if (listing?.head.seq !== through) return undefined;
        return {
          listing: { ...listing, pendingApprovals },
          approvalsSeq: approvalsSeq > through ? approvalsSeq : undefined,
        };
      },
    };
  }

  return {
    version: "approvals 1",
    follow: pass,
    rebuild: pass,
    async onCommit({ sessionId, last }, records) {
      if (!changesWhatWaits(records)) return;
      await catalog.update(sessionId, ({ projectedSeq = 0, approvalsSeq = 0, purgedAt }) =>
        purgedAt || last <= Math.max(projectedSeq, approvalsSeq) ? undefined : { approvalsSeq: last },
      );
    },
  };
}

/** False for a commit whose requests and decisions all pair up, as in most imports. */
function changesWhatWaits(records: readonly LogRecord[]): boolean {
  let state: LineState | undefined;
  let unpairedDecisions = 0;
  for (const record of records) {
    const { type } = record.header;
    if (type === "session.restored") return true;
    if (type !== "tool.approval.requested" && type !== "tool.approval.resolved") continue;
    unpairedDecisions += type === "tool.approval.resolved" ? 1 : -1;
    state ??= new LineState();
    state.add(record.event);
  }
  return state !== undefined && (unpairedDecisions > 0 || state.pendingApprovals.length > 0);
}
