import { shellWord } from "@trajectory/core";
import type { FollowFlags } from "./following.ts";

export const agentNames = ["claude-code", "codex", "dsh", "otel"] as const;
export type AgentName = (typeof agentNames)[number];

export interface Setup {
  /** What to do with it. */
  instructions: string;
  config: string;
}

export interface SetupFlags extends FollowFlags {
  logs?: boolean;
}

function commandLine(name: string, url: string, { include = [], project }: FollowFlags): string {
  const flags = [
    ...include.flatMap((folder) => ["--include", folder]),
    ...(project ? ["--project", project] : []),
  ];
  return ["trajectory", name, "--url", url, ...flags].map(shellWord).join(" ");
}

const keyAdvice = "If the server asks for a key, set TRAJECTORY_KEY where it runs.";
const logsAdvice =
  "Put an agent key in place of YOUR_KEY. OTLP logs are sent from every folder, whatever --include says.";

const logsUrl = (url: string, { project }: SetupFlags): string =>
  `${url}/v1/logs${project ? `?${new URLSearchParams({ project })}` : ""}`;

function claudeCode(url: string, flags: SetupFlags): Setup {
  const hooks = [{ hooks: [{ type: "command", command: commandLine("hook", url, flags) }] }];
  const events = ["SessionStart", "UserPromptSubmit", "Stop", "SubagentStop", "SessionEnd"];
  const env = {
    CLAUDE_CODE_ENABLE_TELEMETRY: "1",
    OTEL_LOGS_EXPORTER: "otlp",
    OTEL_EXPORTER_OTLP_LOGS_PROTOCOL: "http/protobuf",
    OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: logsUrl(url, flags),
    OTEL_EXPORTER_OTLP_HEADERS: "Authorization=Bearer YOUR_KEY",
  };
  const settings = {
    hooks: Object.fromEntries(events.map((event) => [event, hooks])),
    env: flags.logs ? env : undefined,
  };
  return {
    instructions: [
      "Merge this into a project's .claude/settings.json, or with --include into ~/.claude/settings.json.",
      keyAdvice,
      flags.logs
        ? logsAdvice
        : "Add --logs to record the approvals that were granted, which transcripts leave out.",
    ].join("\n"),
    config: JSON.stringify(settings, null, 2),
  };
}

function watcher(url: string, flags: SetupFlags): Setup {
  return {
    instructions: `Keep this running, for example from your login items or a systemd user service.\n${keyAdvice}`,
    config: commandLine("watch", url, { ...flags, include: flags.include ?? [process.cwd()] }),
  };
}

function codex(url: string, flags: SetupFlags): Setup {
  const { instructions, config } = watcher(url, flags);
  if (!flags.logs) {
    return {
      instructions: `${instructions}\nAdd --logs to record approvals, which rollouts leave out.`,
      config,
    };
  }
  return {
    instructions: `Add this to ~/.codex/config.toml, and keep the command in its comment running.\n${logsAdvice}`,
    config: [
      `# ${config.replaceAll("\n", "\n# ")}`,
      '[otel.exporter."otlp-http"]',
      `endpoint = ${JSON.stringify(logsUrl(url, flags))}`,
      'protocol = "binary"',
      'headers = { Authorization = "Bearer YOUR_KEY" }',
    ].join("\n"),
  };
}

function otel(url: string, { project }: SetupFlags): Setup {
  return {
    instructions:
      "Set these where the agent runs. Prompts and tool output are sent only if its instrumentation records them.",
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

/** The configuration that connects an agent. It never holds a key, since such files get committed. */
export function setupOf(agent: AgentName, url: string, flags: SetupFlags): Setup {
  return { "claude-code": claudeCode, codex, dsh: watcher, otel }[agent](url, flags);
}
