export const ruleActions = ["deny", "ask", "notify", "allow"] as const;

export type RuleAction = (typeof ruleActions)[number];
