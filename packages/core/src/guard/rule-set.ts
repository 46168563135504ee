import { createHash } from "node:crypto";
import type { GuardRule } from "../config/rules.ts";
import { globSource } from "../patterns/glob.ts";
import { pathSet } from "../patterns/paths.ts";
import { regexSet } from "../patterns/regex.ts";
import type { Action } from "../session/action.ts";

/** A call as rules see it. */
export interface RuleSubject {
  tool: string;
  /** What the session model makes of the call. */
  action: Pick<Action, "kind" | "commands" | "paths">;
  project?: string | null | undefined;
  /** The agent's working folder, from which relative globs count. */
  cwd?: string | undefined;
}

export interface RuleSet {
  rules: readonly GuardRule[];
  /** The SHA-256 of the rules as JSON, in hex. The file's comments and layout do not change it. */
  digest: string;
  /** The first rule that matches. */
  match(subject: RuleSubject): GuardRule | undefined;
}

const compiled = new WeakMap<readonly GuardRule[], RuleSet>();

/** Compiles a config's rules, once for each list. */
export function ruleSetOf(rules: readonly GuardRule[]): RuleSet {
  const set = compiled.get(rules) ?? compile(rules);
  compiled.set(rules, set);
  return set;
}

function compile(rules: readonly GuardRule[]): RuleSet {
  const allows = (rule: GuardRule): boolean => rule.action === "allow";
  const named = regexSet(
    rules.flatMap((rule) => (rule.match.tool ?? []).map((glob) => [globSource(glob, "name"), rule] as const)),
    { whole: true, ignoreCase: true },
  );
  const allowing = contentMatcher(rules.filter(allows), "every");
  const others = contentMatcher(
    rules.filter((rule) => !allows(rule)),
    "some",
  );
  return {
    rules,
    digest: createHash("sha256").update(JSON.stringify(rules)).digest("hex"),
    match(subject) {
      const byTool = new Set(named(subject.tool));
      const [forAllow, forOthers] = [allowing(subject), others(subject)];
      return rules.find((rule) => {
        const { tool, project, command, path } = rule.match;
        const { byCommand, byPath } = allows(rule) ? forAllow : forOthers;
        if (tool && !byTool.has(rule)) return false;
        if (command && !byCommand.has(rule)) return false;
        if (path && !byPath.has(rule)) return false;
        // A command line that patches an allowed file may go on to do anything.
        if (allows(rule) && path && !command && subject.action.kind === "shell") return false;
        return !project || project.includes(subject.project ?? "");
      });
    },
  };
}

/**
 * Finds the rules whose `command`, and those whose `path`, a call meets. An `allow` lets a call past all later
 * rules, so it must match every command whole, and every path from the working folder. For any other rule, some
 * part of some command is enough, and some path at any depth.
 */
function contentMatcher(rules: readonly GuardRule[], needs: "every" | "some") {
  const strict = needs === "every";
  const commands = regexSet(
    rules.flatMap((rule) => (rule.match.command ? [[rule.match.command, rule] as const] : [])),
    { whole: strict, acrossLines: !strict },
  );
  const paths = pathSet(
    rules.flatMap((rule) => (rule.match.path ?? []).map((glob) => [glob, rule] as const)),
    { anywhere: !strict },
  );
  const combine = (lists: GuardRule[][]): Set<GuardRule> =>
    new Set(strict ? lists[0]?.filter((rule) => lists.every((list) => list.includes(rule))) : lists.flat());
  return ({ action, cwd }: RuleSubject) => ({
    byCommand: combine(action.commands.map(commands)),
    byPath: combine(action.paths.map((path) => paths(path, cwd))),
  });
}
