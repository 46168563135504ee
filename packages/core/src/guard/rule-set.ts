import { createHash } from "node:crypto";
import type { GuardRule } from "../config/rules.ts";
import { globSource } from "../patterns/glob.ts";
import { pathSet } from "../patterns/paths.ts";
import { quoteRegex, regexSet } from "../patterns/regex.ts";
import type { Action } from "../session/action.ts";
import { hookNameOf } from "../session/vocabulary/tools.ts";
import { reachOf } from "./reach.ts";
import { readCommandLine } from "./shell.ts";

/** A call as rules see it. */
export interface RuleSubject {
  tool: string;
  /** What the session model makes of the call. */
  action: Omit<Action, "subject">;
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

/** A rule must say the same of a call whether the guard or the agent's log tells of it. */
const spellingsOf = (tool: string): string[] => [...new Set([tool, hookNameOf(tool)])];

function compile(rules: readonly GuardRule[]): RuleSet {
  const allows = (rule: GuardRule): boolean => rule.action === "allow";
  const named = regexSet(
    rules.flatMap((rule) =>
      (rule.match.tool ?? []).flatMap(spellingsOf).map((glob) => [globSource(glob, "name"), rule] as const),
    ),
    { whole: true, ignoreCase: true },
  );
  const allowing = strictMatcher(rules.filter(allows));
  const others = looseMatcher(rules.filter((rule) => !allows(rule)));
  return {
    rules,
    digest: createHash("sha256").update(JSON.stringify(rules)).digest("hex"),
    match(subject) {
      if (rules.length === 0) return undefined;
      const byTool = new Set(spellingsOf(subject.tool).flatMap((name) => named(name)));
      const [forAllow, forOthers] = [allowing(subject), others(subject)];
      const runsCommands = subject.action.kind === "shell" || subject.action.possibleCommands !== undefined;
      return rules.find((rule) => {
        const { tool, project, command, path } = rule.match;
        const { byCommand, byPath } = allows(rule) ? forAllow : forOthers;
        if (tool && !byTool.has(rule)) return false;
        if (command && !byCommand.has(rule)) return false;
        if (path && !byPath.has(rule)) return false;
        // A command line that patches an allowed file may go on to do anything.
        if (allows(rule) && path && !command && runsCommands) return false;
        return !project || project.includes(subject.project ?? "");
      });
    },
  };
}

/** The rules whose `command`, and those whose `path`, a call meets. */
type ContentMatcher = (subject: RuleSubject) => { byCommand: Set<GuardRule>; byPath: Set<GuardRule> };

const commandsOf = (rules: readonly GuardRule[]) =>
  rules.flatMap((rule) => (rule.match.command ? [[rule.match.command, rule] as const] : []));

const pathsOf = (rules: readonly GuardRule[]) =>
  rules.flatMap((rule) => (rule.match.path ?? []).map((glob) => [glob, rule] as const));

/** For a rule that stops or reports a call, some part of some command is enough, and some path at any depth. */
function looseMatcher(rules: readonly GuardRule[]): ContentMatcher {
  const commands = regexSet(commandsOf(rules), { acrossLines: true });
  const paths = pathSet(pathsOf(rules), { anywhere: true });
  return ({ action, cwd }) => {
    const reach = reachOf(action);
    return {
      byCommand: new Set([...reach.commands].flatMap((command) => commands(command))),
      byPath: new Set([...reach.paths].flatMap((path) => paths(path, cwd))),
    };
  };
}

/** An `allow` lets a call past all later rules, so it must match every line whole, and every path from the working folder. */
function strictMatcher(rules: readonly GuardRule[]): ContentMatcher {
  const commands = regexSet(commandsOf(rules), { whole: true });
  const paths = pathSet(pathsOf(rules), { anywhere: false });
  const inAll = (lists: GuardRule[][]): Set<GuardRule> =>
    new Set(lists[0]?.filter((rule) => lists.every((list) => list.includes(rule))));
  // The wildcard of `npm test.*` is meant for arguments, and not for `&& git push`.
  const allowing = (line: string): GuardRule[] => {
    const whole = commands(line);
    if (whole.length === 0) return whole;
    const { commands: parts, operators } = readCommandLine(line);
    const ofEachPart = inAll(parts.map(({ text }) => commands(text)));
    return whole.filter((rule) => ofEachPart.has(rule) || spells(rule, operators));
  };
  const linesOf = ({ commands, possibleCommands = [] }: RuleSubject["action"]): string[] =>
    commands.length > 0 ? [...commands, ...possibleCommands] : [];
  return ({ action, cwd }) => ({
    byCommand: inAll(linesOf(action).map(allowing)),
    byPath: inAll(action.paths.map((path) => paths(path, cwd))),
  });
}

/** Whether a rule's pattern has these shell operators in it as plain text and in order, as `cd \S+ && make` has `&&`. */
function spells({ match: { command = "" } }: GuardRule, operators: string[]): boolean {
  let rest = command.replaceAll("\\n", "\n").replace(/\[([|$()])\]/g, "\\$1");
  return operators.map(quoteRegex).every((spelling) => {
    const at = rest.indexOf(spelling);
    rest = rest.slice(at + spelling.length);
    return at >= 0;
  });
}
