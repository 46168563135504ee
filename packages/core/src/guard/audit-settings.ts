import type { Config } from "../config/config.ts";
import type { ToolClasses } from "../session/action.ts";
import type { MatchRule } from "../session/facts.ts";
import { ruleSetOf } from "./rule-set.ts";

/** What the session model needs in order to read a project's session, and hold its calls against the rules. */
export function auditSettings(
  { report, rules }: Pick<Config, "report" | "rules">,
  project: string,
): ToolClasses & { match?: MatchRule } {
  if (rules.length === 0) return report;
  const set = ruleSetOf(rules);
  const match: MatchRule = (tool, action, cwd) => {
    const rule = set.match({ tool, action, cwd, project });
    return rule && { rule: rule.name, action: rule.action, rulesDigest: set.digest };
  };
  return { ...report, match };
}
