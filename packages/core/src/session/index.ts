/** The session model: what a run of records means. */

export { type Action, classifier, membersOf } from "./action.ts";
export { contentText, excerpt, resultValue, valueText } from "./content.ts";
export { counterNames } from "./counters.ts";
export type { Call, Decision, Fact } from "./facts.ts";
export { SessionFold } from "./fold.ts";
export { echoesRuling, type Guarding, isNotEnforced } from "./guarding.ts";
export type { State } from "./line-state.ts";
export { inTelemetryOrder, isFromTelemetry } from "./order.ts";
export { linkOf } from "./pairing.ts";
export { fileEffectOf, hasUnknownEffect, type Judgement, judge, latestDecision } from "./rules.ts";
export { isBookkeeping, isErasureOrder, isInstruction, Prompts } from "./story.ts";
export { relations } from "./summary.ts";
export { type Counts, countEvent, emptyTally, totalsOf } from "./tally.ts";
export { exitStatusOf } from "./vocabulary/exit-status.ts";
export { usageOf } from "./vocabulary/usage.ts";
export {
  callOutcomes,
  channelOf,
  customKindOf,
  decisionOf,
  outcomeOf,
  outcomeWordOf,
  statusOf,
} from "./vocabulary/words.ts";
