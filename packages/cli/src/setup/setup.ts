/** The configuration that connects each agent. It never holds a key, since such files get committed. */
import { dirname, join } from "node:path";
import { secondMs, shellWord } from "@trajectory/core";
import type { FollowFlags } from "../capture/following.ts";
import type { PluginSettings } from "../dsh-plugin/index.ts";
import type { HookAgent } from "../guard/hook-input.ts";
import { hookTimeoutSeconds, waitMsDefault } from "../guard/timing.ts";
import { ownCommandLine, ownScript } from "../own-command.ts";
import { type HookSettings, mergeHooks } from "./hook-settings.ts";
import { settingsFiles } from "./installed.ts";
import { mergePlugin, pluginId } from "./plugin-patch.ts";

export interface Setup {
  /** Where the configuration goes. `--write` has done that. */
  placing?: string;
  /** What else to do. */
  advice: string[];
  config: string;
  /** The project's file for `--write`, and its text with this configuration in it. */
  file?: { path: string; merge(text: string): string };
}

export interface SetupFlags extends FollowFlags {
  logs?: boolean;
  guard?: boolean;
  wait?: number;
  failOpen?: boolean;
  plugin?: boolean;
  messages?: boolean;
  /** A shell's words that start Trajectory, in place of this installation's paths. */
  command?: string;
}

function commandLine(name: string, url: string, flags: SetupFlags, more: string[] = []): string {
  const { include = [], project, command = ownCommandLine() } = flags;
  const words = [
    ...[name, "--url", url],
    ...include.flatMap((folder) => ["--include", folder]),
    ...(project ? ["--project", project] : []),
    ...more,
  ];
  return [command, ...words.map(shellWord)].join(" ");
}

function guardHook(agent: HookAgent, url: string, flags: SetupFlags) {
  const { wait, failOpen } = flags;
  const more = [
    ...["--agent", agent],
    ...(wait === undefined ? [] : ["--wait", `${wait / secondMs}s`]),
    ...(failOpen ? ["--fail-open"] : []),
  ];
  // Any status but 2 lets the call run, such as the shell's when the program has been removed.
  const command = `${commandLine("guard", url, flags, more)} || exit 2`;
  return { type: "command", command, timeout: hookTimeoutSeconds(wait ?? waitMsDefault) };
}

const hookFile = (path: string, settings: HookSettings): Setup["file"] => ({
  path,
  merge: (text) => mergeHooks(text, settings),
});

const keyAdvice = "If the server asks for a key, set TRAJECTORY_KEY where it runs.";
const logsAdvice =
  "Put an agent key in place of YOUR_KEY. OTLP logs are sent from every folder, whatever --include says.";

const logsUrl = (url: string, { project }: SetupFlags): string =>
  `${url}/v1/logs${project ? `?${new URLSearchParams({ project })}` : ""}`;

function claudeCode(url: string, flags: SetupFlags): Setup {
  const sending = [{ hooks: [{ type: "command", command: commandLine("hook", url, flags) }] }];
  const events = ["SessionStart", "UserPromptSubmit", "Stop", "SubagentStop", "SessionEnd"];
  const hooks: HookSettings = Object.fromEntries(events.map((event) => [event, sending]));
  if (flags.guard) {
    const guard = { ...guardHook("claude-code", url, flags), onFailure: "block" };
    hooks.PreToolUse = [{ hooks: [guard] }];
  }
  const env = {
    CLAUDE_CODE_ENABLE_TELEMETRY: "1",
    OTEL_LOGS_EXPORTER: "otlp",
    OTEL_EXPORTER_OTLP_LOGS_PROTOCOL: "http/protobuf",
    OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: logsUrl(url, flags),
    OTEL_EXPORTER_OTLP_HEADERS: "Authorization=Bearer YOUR_KEY",
  };
  return {
    placing: `Merge this into a project's .claude/settings.json${flags.guard ? "" : ", or with --include into ~/.claude/settings.json"}.`,
    advice: [
      keyAdvice,
      flags.logs
        ? logsAdvice
        : "Add --logs to record the approvals that were granted, which transcripts leave out.",
    ],
    config: JSON.stringify({ hooks, env: flags.logs ? env : undefined }, null, 2),
    file: hookFile(settingsFiles["claude-code"], hooks),
  };
}

const watchLine = (url: string, flags: SetupFlags): string =>
  commandLine("watch", url, { ...flags, include: flags.include ?? [process.cwd()] });

function watcher(url: string, flags: SetupFlags, ...advice: string[]): Setup {
  return {
    placing: "Keep this running, for example from your login items or a systemd user service.",
    advice: [keyAdvice, ...advice],
    config: watchLine(url, flags),
  };
}

function codex(url: string, flags: SetupFlags): Setup {
  if (flags.guard) {
    const hooks = { PreToolUse: [{ hooks: [guardHook("codex", url, flags)] }] };
    return {
      placing: "Merge this into a project's .codex/hooks.json.",
      advice: [
        "Codex skips a hook that nobody has trusted: open codex, and trust the folder and then the hook (/hooks).",
        keyAdvice,
        `To record the rest of each session, keep this running:\n  ${watchLine(url, flags)}`,
      ],
      config: JSON.stringify({ hooks }, null, 2),
      file: hookFile(settingsFiles.codex, hooks),
    };
  }
  if (!flags.logs) return watcher(url, flags, "Add --logs to record approvals, which rollouts leave out.");
  return {
    placing: "Add this to ~/.codex/config.toml, and keep the command in its comment running.",
    advice: [logsAdvice],
    config: [
      `# ${watchLine(url, flags).replaceAll("\n", "\n# ")}`,
      '[otel.exporter."otlp-http"]',
      `endpoint = ${JSON.stringify(logsUrl(url, flags))}`,
      'protocol = "binary"',
      'headers = { Authorization = "Bearer YOUR_KEY" }',
    ].join("\n"),
  };
}

function dsh(url: string, flags: SetupFlags): Setup {
  const { project, guard, wait, failOpen, messages, plugin } = flags;
  if (!plugin && !guard && !messages)
    return watcher(url, flags, "Add --plugin to record from inside the harness.");
  const waitSeconds = wait === undefined ? undefined : wait / secondMs;
  // What a flag does not mention stays as an earlier setup left it, so that `--messages` does not take the guard away.
  const config: PluginSettings = {
    url,
    ...(project && { project }),
    ...(guard && { guard, waitSeconds, failOpen }),
    ...(messages && { messages }),
  };
  const entry = { id: pluginId, name: join(dirname(ownScript()), "dsh-plugin.mjs"), config };
  const path = settingsFiles.dsh;
  return {
    placing: `Add this to a project's ${path}.`,
    advice: [
      `Start the harness with \`--patch ${path}\`. In ~/${path} it needs no flag, and applies to every folder.`,
      keyAdvice,
      ...(messages ? ["Every member of the project can then give this agent work, on this machine."] : []),
    ],
    config: mergePlugin("", entry).trimEnd(),
    file: { path, merge: (text) => mergePlugin(text, entry) },
  };
}

function otel(url: string, { project }: SetupFlags): Setup {
  return {
    placing: "Set these where the agent runs.",
    advice: ["Prompts and tool output are sent only if its instrumentation records them."],
    config: [
      `export OTEL_EXPORTER_OTLP_ENDPOINT=${shellWord(url)}`,
      "export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
      'export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20$TRAJECTORY_KEY"',
      "export OTEL_METRICS_EXPORTER=none",
      ...(project
        ? [
            `export OTEL_RESOURCE_ATTRIBUTES=${shellWord(`trajectory.project=${encodeURIComponent(project)}`)}`,
          ]
        : []),
    ].join("\n"),
  };
}

export const setups = { "claude-code": claudeCode, codex, dsh, otel };
