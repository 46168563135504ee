/** Whether the hooks or the plugin that `setup` wrote will be there when the agent goes on. */
import { messageOf } from "@trajectory/core";
import type { AgentName } from "../agent-homes.ts";
import { homeSettingsPath, hooksIn, settingsPaths } from "../setup/installed.ts";

export interface Settings {
  guards: boolean;
  /** The project's file with our hooks, unless the user's own settings do as much. */
  projectFile: string | undefined;
}

export async function settingsFor(agent: AgentName, cwd: string): Promise<Settings> {
  const found: { path: string; guards: boolean }[] = [];
  // The user's own come first, since the harness refuses to start with the plugin in two files.
  for (const path of settingsPaths(agent, cwd).reverse()) {
    const hooks = await hooksIn(agent, path).catch((error: unknown) => {
      throw new Error(
        `${path} cannot be read, so the agent might run without its guard: ${messageOf(error)}`,
      );
    });
    found.push(...hooks.map(({ guards }) => ({ path, guards })));
  }
  const { path, guards = false } = found.find((each) => each.guards) ?? found[0] ?? {};
  return { guards, projectFile: path === homeSettingsPath(agent) ? undefined : path };
}
