import type { Command } from "commander";
import { group } from "../group.ts";
import { withPeriod } from "../period-options.ts";
import type { CheckOptions } from "../rules/check.ts";
import type { TestOptions } from "../rules/test.ts";
import { parseCount } from "../usage.ts";

const configOption = ["--config <file>", "the file with the rules (default: dsh.config.yaml)"] as const;

export function addRulesCommands(program: Command): void {
  const rules = group(program, "rules");
  rules
    .command("check")
    .description("try the rules on one command or path, without a server")
    .argument("[command]", "the same as --command")
    .option("--command <line>", "a command line, in quotes")
    .option("--path <file>", "a file to write")
    .option("--tool <name>", "the tool's name (default: Bash for a command, Write for a path)")
    .option("--project <project>", "the session's project", "default")
    .option("--cwd <dir>", "the agent's working folder", ".")
    .option(...configOption)
    .action(async (line: string | undefined, options: CheckOptions, command: Command) => {
      (await import("../rules/check.ts")).checkCall(line, options, command);
    });

  withPeriod(rules.command("test"))
    .description("show what the rules would have done in past sessions")
    .option("--project <project>", "only this project's sessions")
    .option("--limit <count>", "list at most this many calls; all are counted", parseCount, 100)
    .option(...configOption)
    .action(async (options: TestOptions, command: Command) => {
      await (await import("../rules/test.ts")).testRules(options, command);
    });
}
