import { readdir, readFile } from "node:fs/promises";
import { dayMs, plural } from "@trajectory/core";
import type { Command } from "commander";
import { agentsWithLogs } from "../agent-homes.ts";
import { hookLogPath } from "../capture/hook-log.ts";
import { connect } from "../connection.ts";
import { refusedEnding, unguardedFolder } from "../guard/unguarded.ts";
import { ownCommandLine } from "../own-command.ts";
import { printResult } from "../terminal/output.ts";
import type { Finding } from "./finding.ts";
import { checkHooks } from "./hooks.ts";
import { checkLogs, findAgentLogs } from "./logs.ts";
import { answerMsMax, checkService } from "./service.ts";

/** It changes nothing, and sends the service only the ids of the sessions that it looks up. */
export async function runDoctor(command: Command): Promise<void> {
  const client = connect(command, { retries: 0, timeoutMs: answerMsMax });
  const { findings, usable } = await checkService(client);
  for (const agent of agentsWithLogs) {
    const logs = await findAgentLogs(agent, usable ? client : undefined);
    findings.push(checkLogs(agent, logs), ...(await checkHooks(agent, client.baseUrl, logs)));
  }
  findings.push(...(await checkUnguarded(client.baseUrl)), ...(await checkHookLog()));
  const problems = findings.filter(({ status }) => status === "problem").length;
  printResult(command, { problems, findings }, () =>
    [...findings.map(describe), "", `Found ${plural(problems, "problem")}.`].join("\n"),
  );
  if (problems > 0) process.exitCode = 1;
}

function describe(finding: Finding): string {
  const label = finding.status === "problem" ? "PROBLEM" : finding.status;
  const line = `${label.padEnd(8)} ${finding.check}: ${finding.detail}`;
  return finding.status !== "ok" && finding.fix ? `${line}\n${"".padEnd(8)} ${finding.fix}` : line;
}

async function checkUnguarded(url: string): Promise<Finding[]> {
  const folder = unguardedFolder(url);
  const names = await readdir(folder).catch(() => []);
  const refused = names.filter((name) => name.endsWith(refusedEnding)).length;
  const problem = (count: number, what: string, fix: string): Finding[] => {
    const detail = `${plural(count, "call")} that ran in an outage, and that the service ${what}, in ${folder}.`;
    return count > 0 ? [{ check: "Unguarded calls", status: "problem", detail, fix }] : [];
  };
  const send = ownCommandLine("watch", "--once", "--include", process.cwd());
  return [
    ...problem(names.length - refused, "has not recorded", `With the agent's key, run: ${send}`),
    ...problem(
      refused,
      "refused",
      `${hookLogPath()} says why. Review the ${refusedEnding} files, and then remove them.`,
    ),
  ];
}

/** Hooks print nothing, so this log is the only place where their problems show. */
async function checkHookLog(): Promise<Finding[]> {
  const log = await readFile(hookLogPath(), "utf8").catch(() => "");
  const last = log.match(/^\d{4}-\S+Z .*/gm)?.at(-1) ?? "";
  if (!(Date.parse(last.split(" ", 1)[0] ?? "") > Date.now() - dayMs)) return [];
  return [{ check: "A hook's last problem", status: "note", detail: last, fix: `Read ${hookLogPath()}` }];
}
