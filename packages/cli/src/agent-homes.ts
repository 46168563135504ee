import { homedir } from "node:os";
import { join, resolve } from "node:path";

export const homeVariables = { codex: "CODEX_HOME", dsh: "DSH_HOME", "claude-code": "CLAUDE_CONFIG_DIR" };
export type AgentName = keyof typeof homeVariables;

const defaultNames: Record<AgentName, string> = { codex: ".codex", dsh: ".dsh", "claude-code": ".claude" };

/** The folder in which an agent keeps its settings and logs. */
export function agentHome(agent: AgentName): string {
  return resolve(process.env[homeVariables[agent]] || join(homedir(), defaultNames[agent]));
}
