/** Whether a call was put to the rules before it ran, and what they said. */
import type { RuleAction } from "../events/ruling.ts";
import { isProposedAs } from "./binding.ts";
import type { Call, Decision } from "./facts.ts";
import { wasAlwaysProposed } from "./scripts.ts";

export interface Guarding {
  /** The server ruled on this very call, and the client was there to hear it. */
  guarded: boolean;
  /** It is unguarded because the client could not reach the service, and chose to let it run. */
  outage: boolean;
  /** The rule that decided or, for a call that was not guarded, the one that would have. */
  rule: string | null;
  action: RuleAction | null;
  rulesDigest: string | null;
}

/** Whether a call is a script whose commands were put to the rules one by one, so that its own text says no more. */
export const isRuledInside = ({ quoted }: Call): boolean => quoted?.every(wasAlwaysProposed) ?? false;

export function guardingOf(call: Call): Guarding {
  const rulings = call.proposals
    .filter((proposal) => isProposedAs(proposal, call))
    .map(({ ruling }) => ruling);
  const ruling =
    rulings.find(({ outage }) => outage) ??
    rulings.findLast(({ approvalId }) => approvalId) ??
    rulings.at(-1);
  const said = ruling ?? (isRuledInside(call) ? undefined : call.match);
  return {
    guarded: ruling !== undefined && !ruling.outage,
    outage: ruling?.outage === true,
    rule: said?.rule ?? null,
    action: said?.action ?? null,
    rulesDigest: said?.rulesDigest ?? null,
  };
}

/** Whether a rule would have denied, asked about or reported a call that never reached it. */
export const isNotEnforced = ({ guarded, action }: Guarding): boolean =>
  !guarded && action !== null && action !== "allow";

/** Whether a decision is only the agent's log telling how the guard blocked a call, which the server has recorded. */
export function echoesRuling({ verified, verdict, source, call, request }: Decision): boolean {
  if (verified || verdict !== "denied" || source !== "rule" || request?.ruling) return false;
  return (call?.requests ?? []).some(
    ({ ruling, decisions }) => ruling && decisions.some((each) => each.verified && each.verdict === "denied"),
  );
}
