/** The hooks and the plugin that `setup` writes, in this folder's settings and in the user's own. */
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";
import { asObject, messageOf } from "@trajectory/core";
import { type AgentName, agentHome } from "../agent-homes.ts";
import { ownCommandLine } from "../own-command.ts";
import { ownHookCommands } from "../setup/hook-settings.ts";
import { ownPlugin } from "../setup/plugin-patch.ts";
import { settingsFiles } from "../setup/setup.ts";
import { formatTime } from "../terminal/time.ts";
import type { Finding } from "./finding.ts";
import type { AgentLogs } from "./logs.ts";

interface Hook {
  guards: boolean;
  /** The programs and scripts that must exist for it to start. */
  needs: string[];
  url: unknown;
}

function hooksIn(agent: AgentName, text: string): Hook[] {
  if (agent === "dsh") {
    const plugin = ownPlugin(text);
    const { guard, url } = asObject(plugin?.config);
    return plugin ? [{ guards: guard === true, needs: [String(plugin.name)], url }] : [];
  }
  return ownHookCommands(text).map((command) => {
    const words = (command.match(/(?:'[^']*'|\S)+/g) ?? []).map((word) => word.replaceAll("'", ""));
    const [program = "", script = ""] = words;
    return {
      guards: words.includes("guard"),
      needs: isAbsolute(script) ? [program, script] : [program],
      url: words.includes("--url") ? words[words.indexOf("--url") + 1] : undefined,
    };
  });
}

/** What a shell would expand is taken to exist. */
function exists(program: string): boolean {
  if (/[$~"=]/.test(program) || existsSync(program)) return true;
  return (process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(join(folder, program)));
}

export async function checkHooks(agent: AgentName, url: string, logs: AgentLogs): Promise<Finding[]> {
  const check = `${agent} hooks`;
  const own = resolve(settingsFiles[agent]);
  const personal = agent === "claude-code" ? [own.replace(/json$/, "local.json")] : [];
  const setup = (...flags: string[]): string =>
    ownCommandLine("setup", agent, ...flags, "--write", "--url", url);
  const findings: Finding[] = [];
  for (const path of new Set([own, ...personal, join(agentHome(agent), basename(own))])) {
    if (!existsSync(path)) continue;
    let hooks: Hook[];
    try {
      hooks = hooksIn(agent, new TextDecoder().decode(await readFile(path)));
    } catch (error) {
      const detail = `${path} cannot be read, so the agent may load no hook from it: ${messageOf(error)}`;
      findings.push({ check, status: "problem", detail, fix: "Correct that file." });
      continue;
    }
    if (hooks.length === 0) continue;
    const guards = hooks.some((hook) => hook.guards);
    const missing = hooks.flatMap(({ needs }) => needs).find((program) => !exists(program));
    const elsewhere = hooks.find((hook) => hook.url !== undefined && hook.url !== url);
    const fault = missing
      ? `starts ${missing}, which is not there`
      : elsewhere && `sends to ${elsewhere.url}`;
    if (fault) {
      const again = setup(...(guards ? ["--guard"] : agent === "dsh" ? ["--plugin"] : []));
      const fix = path === own ? `Run: ${again}` : `Replace it with what this prints, less --write: ${again}`;
      findings.push({ check, status: "problem", detail: `${path} ${fault}.`, fix });
    } else if (guards) findings.push(checkGuard(check, path, logs));
    else findings.push({ check, status: "ok", detail: `${path} records.` });
  }
  if (findings.length > 0 || logs.count === 0) return findings;
  const detail = "None found for this folder, so no rule can stop a call.";
  return [{ check, status: "note", detail, fix: `To guard it, run: ${setup("--guard")}` }];
}

function checkGuard(check: string, path: string, { newest }: AgentLogs): Finding {
  const guardedAt = Math.max(0, ...(newest ?? []).map((log) => log.guardedAt));
  if (guardedAt) return { check, status: "ok", detail: `${path} guards, last at ${formatTime(guardedAt)}.` };
  if (!newest) return { check, status: "note", detail: `${path} guards. When it last did is unknown.` };
  const detail = `${path} guards, but the newest sessions show no guarded call.`;
  return {
    check,
    status: "note",
    detail,
    fix: "If the agent has run tools since, check that it loads and trusts that file.",
  };
}
