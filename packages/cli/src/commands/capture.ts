import { messageOf } from "@trajectory/core";
import { sessionIdPattern } from "@trajectory/core/events";
import { Argument, type Command, CommanderError, InvalidArgumentError, Option } from "commander";
import type { HookFlags } from "../capture/hook.ts";
import { logHookProblem } from "../capture/hook-log.ts";
import { collect, parseDuration } from "../usage.ts";

function parseSessionId(text: string): string {
  if (sessionIdPattern.test(text)) return text;
  throw new InvalidArgumentError(
    "Start with a letter or digit, and use up to 128 letters, digits, '.', '_' and '-'.",
  );
}

const agentNames = ["claude-code", "codex", "dsh", "otel"] as const;

function parseAgent(text: string): (typeof agentNames)[number] {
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

const importHelp = `
Each file's format is told from its content, which must be UTF-8: JSON Lines, a
JSON array or pretty-printed objects. A folder is searched for .jsonl, .ndjson
and .json files (also as .gz, .zst or .zstd), .zip archives and pulled sessions.
A Claude Code transcript brings its subagents. A time without a zone is UTC.

A session has the agent's own id, and a Claude Code subagent PARENT.agent-ID.
Trajectory events go to their sessionId, and an exported fork becomes a fork
again. A file that names no session gets an id from its content.

--json prints [{file, sessionId, added, duplicates, damaged}]. An entry may also
have problems (the first 100, as {line, message}), error or skipped.

Exit status: 1 if a line or a file did not go in. Empty files, and a folder's
JSON that is no log, are skipped. After an outage, run it again to go on.`;

const followingHelp = `
With --include, a session is sent only if it began in an included folder, and
not while the agent works outside them. A log that names no folder is not sent.
A session that the server refuses is reported once, and tried again after ten
minutes. Positions are kept in $XDG_STATE_HOME/trajectory.`;

const watchHelp = `
Reads the logs under $DSH_HOME, $CLAUDE_CONFIG_DIR and $CODEX_HOME, which are
~/.dsh, ~/.claude and ~/.codex by default.
${followingHelp}`;

export function addCaptureCommands(program: Command): void {
  placed(program.command("import"))
    .description("record saved agent logs, ATIF, OTLP or Trajectory events")
    .argument("<path...>", "files, folders or ZIP archives; importing again adds only what is new")
    .option("--session <id>", "record into this session", parseSessionId)
    .addHelpText("after", importHelp)
    .action(async (paths, flags, command) =>
      (await import("../capture/import-command.ts")).runImport(paths, flags, command),
    );

  placed(program.command("watch"))
    .description("record Codex, Claude Code and DeepSeek Harness as they work")
    .addOption(includeOption().makeOptionMandatory())
    .option("--once", "catch up, then exit")
    .addHelpText("after", watchHelp)
    .action(async (flags, command) => (await import("../capture/watch.ts")).runWatch(flags, command));

  addHookCommand(program);

  addGuardCommand(program);

  guardOptions(program.command("setup"))
    .description("print the configuration that connects an agent")
    .addArgument(
      new Argument("<agent>", "the agent, or otel for any OpenTelemetry exporter")
        .choices(agentNames)
        .argParser(parseAgent),
    )
    .addOption(includeOption())
    .option("--logs", "also send the agent's OTLP logs, which hold its approvals")
    .option("--guard", "check each tool call against the team's rules before it runs")
    .option("--plugin", "dsh: record through the plugin, which --guard and --messages imply")
    .option("--messages", "dsh: answer the messages that people send to its sessions and their forks")
    .option("--command <words>", "what starts Trajectory in a hook (default: this installation's paths)")
    .option("--write", "merge it into the settings of the project in this folder")
    .action(async (agent, flags, command) =>
      (await import("../setup/setup-command.ts")).runSetup(agent, flags, command),
    );
}

function guardOptions(command: Command): Command {
  return command
    .option("--project <name>", "the project of sessions that this creates")
    .option("--wait <time>", "how long the guard waits for a person (default: 5m)", parseDuration)
    .option("--fail-open", "the guard lets calls run while the service is down, and records that later");
}

/** `start.ts` runs the guard without loading all this. It comes here for help, or after a global option. */
function addGuardCommand(program: Command): void {
  guardOptions(program.command("guard"))
    .description("check a call, as a PreToolUse hook: status 0 allows it, 2 denies it")
    .option("--agent <name>", "claude-code or codex (default: detected from the input)")
    .action(async () => (await import("../guard/main.ts")).runGuard());
}

/** Claude Code shows a hook's output to the model and takes status 2 for a veto, even after a mistyped flag. */
function addHookCommand(program: Command): void {
  placed(program.command("hook"))
    .description("send Claude Code's new transcript lines, as its hook; never prints or fails")
    .addOption(includeOption())
    .option(
      "--wait <time>",
      "wait this long before sending goes on in the background (default: 2s)",
      parseDuration,
    )
    .addOption(new Option("--send <path>").argParser(collect).hideHelp())
    .addHelpText("after", followingHelp)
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
