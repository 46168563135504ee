/** Checks the hooks and the plugin that `setup` writes. */
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { messageOf } from "@trajectory/core";
import type { AgentName } from "../agent-homes.ts";
import { ownCommandLine } from "../own-command.ts";
import { type Hook, hooksIn, settingsFiles, settingsPaths } from "../setup/installed.ts";
import { formatTime } from "../terminal/time.ts";
import type { Finding } from "./finding.ts";
import type { AgentLogs } from "./logs.ts";

/** What a shell would expand is taken to exist. */
function exists(program: string): boolean {
  if (/[$~"=]/.test(program) || existsSync(program)) return true;
  return (process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(join(folder, program)));
}

export async function checkHooks(agent: AgentName, url: string, logs: AgentLogs): Promise<Finding[]> {
  const check = `${agent} hooks`;
  const own = resolve(settingsFiles[agent]);
  const setup = (...flags: string[]): string =>
    ownCommandLine("setup", agent, ...flags, "--write", "--url", url);
  const findings: Finding[] = [];
  for (const path of settingsPaths(agent, process.cwd())) {
    let hooks: Hook[];
    try {
      hooks = await hooksIn(agent, path);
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
