import { homedir } from "node:os";
import { join, resolve } from "node:path";

export const homeVariables = { codex: "CODEX_HOME", dsh: "DSH_HOME", "claude-code": "CLAUDE_CONFIG_DIR" };
export type AgentName = keyof typeof homeVariables;
export const agentsWithLogs = Object.keys(homeVariables) as AgentName[];

const defaultNames: Record<AgentName, string> = { codex: ".codex", dsh: ".dsh", "claude-code": ".claude" };

/** The folder in which an agent keeps its settings and logs. */
export function agentHome(agent: AgentName): string {
  return resolve(process.env[homeVariables[agent]] || join(homedir(), defaultNames[agent]));
}

const logFolderNames: Record<AgentName, string[]> = {
  dsh: ["sessions"],
  "claude-code": ["projects"],
  codex: ["sessions", "archived_sessions"],
};

export const logFolders = (agent: AgentName): string[] =>
  logFolderNames[agent].map((name) => join(agentHome(agent), name));
