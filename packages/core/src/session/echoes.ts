/**
 * The server records a denial by the guard, and the agent's log tells of it again: an echo. This pairs the two by the
 * id of their call, in either order, for readers that keep only counts. `echoesRuling` does so for joined calls.
 */
import { limits } from "../base/limits.ts";
import type { RecordedEvent } from "../events/event.ts";
import { rulingOf } from "../events/ruling.ts";
import { detached, optionalExcerpt } from "./content.ts";
import { decisionOf, isByRule } from "./vocabulary/words.ts";

/** The ids by which an event names its call. */
type CallNames = string[];

/** Plain JSON. Each list keeps only its latest items, so a denial whose echo comes very late counts twice. */
export interface Echoes {
  count: number;
  /** Requests that have no decision yet. A decision names only its request. */
  requests: { id: string; names: CallNames; ruled: boolean }[];
  /** Denials that only the guard, or only the log, has told of so far. */
  guard: CallNames[];
  log: CallNames[];
}

export const noEchoes = (): Echoes => ({ count: 0, requests: [], guard: [], log: [] });

function keep<Item>(list: Item[], item: Item): void {
  if (list.push(item) > limits.stateItemsMax) list.shift();
}

/** Takes a request for approval, or a decision. */
export function noteApproval(
  echoes: Echoes,
  event: Pick<RecordedEvent, "id" | "type" | "verified" | "data">,
): void {
  const { id, type, data } = event;
  const ruled = rulingOf(event) !== undefined;
  const own = [data.callId, data.toolCallId].flatMap((name) => optionalExcerpt(name) ?? []);
  if (type === "tool.approval.requested") {
    if (own.length > 0) keep(echoes.requests, { id: detached(id), names: own, ruled });
    return;
  }
  const at = echoes.requests.findLastIndex((request) => request.id === data.approvalId);
  // Only the server's decision answers a rule's request.
  if (echoes.requests[at]?.ruled && !ruled) return;
  const [request] = at < 0 ? [] : echoes.requests.splice(at, 1);
  const names = [...new Set([...own, ...(request?.names ?? [])])];
  if (names.length === 0 || decisionOf(data) !== "denied" || !(ruled || isByRule(data))) return;
  const [same, other] = ruled ? [echoes.guard, echoes.log] : [echoes.log, echoes.guard];
  const twin = other.findIndex((denial) => denial.some((name) => names.includes(name)));
  if (twin < 0) keep(same, names);
  else echoes.count += other.splice(twin, 1).length;
}
