import { messageOf } from "@trajectory/core";
import { sessionIdPattern } from "@trajectory/core/events";
import { Argument, type Command, CommanderError, InvalidArgumentError, Option } from "commander";
import type { HookFlags } from "../capture/hook.ts";
import { logHookProblem } from "../capture/hook-log.ts";
import { includedFolder } from "../capture/included.ts";
import { type AgentName, agentNames, type SetupFlags, setupOf } from "../capture/setup.ts";
import { serverUrl } from "../connection.ts";
import { printResult, wantsJson, warn } from "../terminal/output.ts";
import { collect, parseDuration } from "../usage.ts";

function parseSessionId(text: string): string {
  if (sessionIdPattern.test(text)) return text;
  throw new InvalidArgumentError(
    "Start with a letter or digit, and use up to 128 letters, digits, '.', '_' and '-'.",
  );
}

function parseAgent(text: string): AgentName {
  const aliases = new Map([
    ["claude", "claude-code"],
    ["deepseek-harness", "dsh"],
    ["otlp", "otel"],
    ["opentelemetry", "otel"],
  ]);
  const name = aliases.get(text.toLowerCase()) ?? text.toLowerCase();
  const agent = agentNames.find((known) => known === name);
  if (agent) return agent;
  throw new InvalidArgumentError(`Choose one of ${agentNames.join(", ")}.`);
}

/** An empty path, as an unset shell variable gives, would stand for whatever the current folder is. */
function includeOption(): Option {
  return new Option("--include <dir...>", "send only work done under these folders").argParser<string[]>(
    (path, earlier) => {
      if (path === "") throw new InvalidArgumentError("Name a folder.");
      return collect(path, earlier);
    },
  );
}

function placed(command: Command): Command {
  return command
    .option("--project <name>", "the project of sessions that this creates")
    .option("--owner <actor>", "their owner (admins only)");
}

export function addCaptureCommands(program: Command): void {
  placed(program.command("import"))
    .description(
      "record files and folders: Trajectory events, DeepSeek Harness, Claude Code, Codex, ATIF, OTLP",
    )
    .argument("<path...>", "files, folders or ZIP archives; importing again adds only what is new")
    .option("--session <id>", "record into this session", parseSessionId)
    .action(async (paths, flags, command) =>
      (await import("../capture/import-command.ts")).runImport(paths, flags, command),
    );

  placed(program.command("watch"))
    .description("follow the logs of DeepSeek Harness, Claude Code and Codex")
    .addOption(includeOption().makeOptionMandatory())
    .option("--once", "catch up, then exit")
    .action(async (flags, command) => (await import("../capture/watch.ts")).runWatch(flags, command));

  addHookCommand(program);

  program
    .command("setup")
    .description("print the configuration that connects an agent")
    .addArgument(new Argument("<agent>").choices(agentNames).argParser(parseAgent))
    .addOption(includeOption())
    .option("--project <name>", "the project of its sessions")
    .option("--logs", "also send the agent's OTLP logs, which hold its approvals")
    .action((agent: AgentName, flags: SetupFlags, command: Command) => {
      const setup = setupOf(agent, serverUrl(command), {
        ...flags,
        include: flags.include?.map(includedFolder),
      });
      if (!wantsJson(command)) warn(`${setup.instructions}\n`);
      printResult(command, setup, ({ config }) => config);
    });
}

/** Claude Code shows a hook's output to the model and takes status 2 for a veto, even after a mistyped flag. */
function addHookCommand(program: Command): void {
  placed(program.command("hook"))
    .description(
      "send a Claude Code transcript's new lines; run by Claude Code, always silent, always status 0",
    )
    .addOption(includeOption())
    .option(
      "--wait <time>",
      "wait this long before sending goes on in the background (default: 2s)",
      parseDuration,
    )
    .addOption(new Option("--send <path>").argParser(collect).hideHelp())
    .showHelpAfterError(false)
    .configureOutput({ outputError: logHookProblem })
    .exitOverride(({ code, message }) => {
      throw new CommanderError(0, code, message);
    })
    .action(async (flags: HookFlags, command: Command) => {
      const { runHook } = await import("../capture/hook.ts");
      await runHook(flags, command).catch((error: unknown) => logHookProblem(messageOf(error)));
    });
}
