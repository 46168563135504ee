import { resolve, win32 } from "node:path";
import { type RuleSubject, ruleSetOf } from "@trajectory/core/guard";
import { classifier } from "@trajectory/core/session";
import type { Command } from "commander";
import { printResult } from "../terminal/output.ts";
import { UsageError } from "../usage.ts";
import { readRulesConfig } from "./config.ts";

export interface CheckOptions {
  command?: string;
  path?: string;
  tool?: string;
  project: string;
  cwd: string;
  config?: string;
}

/** The call is read as a built-in tool's would be, so that a patch in a command line gives its paths. */
function actionOf(line: string | undefined, path: string | undefined): RuleSubject["action"] {
  const classify = classifier();
  if (line !== undefined) return classify("Bash", { command: line });
  return classify("Write", { path });
}

export function checkCall(argument: string | undefined, options: CheckOptions, command: Command): void {
  const { path, project } = options;
  const given = [argument, options.command, path].filter((value) => value !== undefined);
  if (given.length > 1 || (given.length === 0 && !options.tool))
    throw new UsageError('Give one command or one path, such as --command "git push --force".');
  const line = argument ?? options.command;
  const rules = ruleSetOf(readRulesConfig(options.config).rules);
  const rule = rules.match({
    tool: options.tool ?? (line === undefined ? "Write" : "Bash"),
    action: actionOf(line, path),
    project,
    cwd: win32.isAbsolute(options.cwd) ? options.cwd : resolve(options.cwd),
  });
  const { action = "allow", name = null, reason = null } = rule ?? {};
  printResult(command, { action, rule: name, reason, rulesDigest: rules.digest }, () =>
    rule ? `${action}, by the rule ${name}${reason ? `: ${reason}` : ""}` : "allow, since no rule matches",
  );
}
