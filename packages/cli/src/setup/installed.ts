/** Finds the hooks and the plugin that `setup` writes, in a project's settings and in the user's own. */
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, isAbsolute, join } from "node:path";
import { asObject } from "@trajectory/core";
import { type AgentName, agentHome } from "../agent-homes.ts";
import { isGuardCommand, ownHookCommands } from "./hook-settings.ts";

/** Where each agent looks for a project's hooks or plugins. */
export const settingsFiles = {
  "claude-code": ".claude/settings.json",
  codex: ".codex/hooks.json",
  dsh: ".dsh/cordis.patch.yml",
};

export interface Hook {
  guards: boolean;
  /** The programs and scripts that must exist for it to start. */
  needs: string[];
  url: unknown;
}

/** The settings that apply in every folder. */
export const homeSettingsPath = (agent: AgentName): string =>
  join(agentHome(agent), basename(settingsFiles[agent]));

/** The settings files that exist for an agent that works in `folder`, the project's first. */
export function settingsPaths(agent: AgentName, folder: string): string[] {
  const shared = join(folder, settingsFiles[agent]);
  const personal = agent === "claude-code" ? [shared.replace(/json$/, "local.json")] : [];
  return [...new Set([shared, ...personal, homeSettingsPath(agent)])].filter(existsSync);
}

export async function hooksIn(agent: AgentName, path: string): Promise<Hook[]> {
  const text = new TextDecoder().decode(await readFile(path));
  if (agent === "dsh") {
    const plugin = (await import("./plugin-patch.ts")).ownPlugin(text);
    if (!plugin || plugin.disabled === true) return [];
    const { guard, url } = asObject(plugin.config);
    return [{ guards: guard === true, needs: [String(plugin.name)], url }];
  }
  return ownHookCommands(text).map((command) => {
    const words = (command.match(/(?:'[^']*'|\S)+/g) ?? []).map((word) => word.replaceAll("'", ""));
    const [program = "", script = ""] = words;
    return {
      guards: isGuardCommand(command),
      needs: isAbsolute(script) ? [program, script] : [program],
      url: words.includes("--url") ? words[words.indexOf("--url") + 1] : undefined,
    };
  });
}
