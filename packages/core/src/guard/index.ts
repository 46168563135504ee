/** The team's rules, and what they say of a call. */

export { type RuleSet, type RuleSubject, ruleSetOf } from "./rule-set.ts";
