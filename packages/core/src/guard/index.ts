/** The team's rules, and what they say of a call. */

export { auditSettings } from "./audit-settings.ts";
export { type RuleSubject, ruleSetOf } from "./rule-set.ts";
