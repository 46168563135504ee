import { isKind } from "../../base/errors.ts";
import { isOverdue, rulingOf } from "../../events/ruling.ts";
import { denyOverdue } from "../../log/approvals.ts";
import type { PendingApproval } from "../../session/line-state.ts";
import type { QueryParts } from "../catalog/page.ts";

/** So that a runaway agent's requests cannot use up a list's time. The rest are denied on a later visit. */
const denialsPerVisitMax = 25;

/**
 * Records the denial of each request whose deadline has come, and returns the others. A client that waits does this
 * itself by asking again, so these are the requests of clients that have gone.
 */
export async function withoutOverdue(
  { log, backends }: Pick<QueryParts, "log" | "backends">,
  sessionId: string,
  waiting: PendingApproval[],
): Promise<PendingApproval[]> {
  const now = backends.clock.now();
  try {
    for (const { id } of waiting.filter((each) => isOverdue(each, now)).slice(0, denialsPerVisitMax)) {
      const head = await log.open(sessionId);
      const request = await log.indexes.require(head, id);
      const ruling = rulingOf(request.event);
      if (ruling) await denyOverdue(log, head, request, ruling);
    }
  } catch (error) {
    // The session was purged, restored or filled meanwhile. Its overdue requests can still not be allowed.
    if (!isKind(error, "gone", "conflict", "too_large", "overloaded")) throw error;
  }
  return waiting.filter((each) => !isOverdue(each, now));
}
