/** The agents that a session can be resumed in: where each keeps its logs, and how it is told to go on. */
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { shellWord } from "@trajectory/core";
import {
  type AgentStore,
  claudeCodeStore,
  codexStore,
  dshStore,
  type WrittenLog,
} from "@trajectory/importers/resume";
import { type AgentName, agentHome, homeVariables } from "../agent-homes.ts";
import type { NewFile } from "./new-files.ts";

interface Agent {
  title: string;
  store: AgentStore;
  program: string;
  /** With a message, the agent answers it and exits. */
  args(log: WrittenLog, message: string[], projectFile: string | undefined): string[];
  /** What the command needs beside the log. */
  files?(log: WrittenLog): NewFile[];
}

const patchPath = ({ path }: WrittenLog): string => join(dirname(path), "resume.yml");

export const agents: Record<AgentName, Agent> = {
  codex: {
    title: "Codex",
    store: codexStore,
    program: "codex",
    args: ({ agentSessionId }, message) => [
      ...(message.length > 0 ? ["exec"] : []),
      ...["resume", agentSessionId, ...message],
    ],
  },
  "claude-code": {
    title: "Claude Code",
    store: claudeCodeStore,
    program: "claude",
    args: ({ agentSessionId }, message) => [
      ...(message.length > 0 ? ["--print"] : []),
      ...["--resume", agentSessionId, ...message],
    ],
  },
  dsh: {
    title: "DeepSeek Harness",
    store: dshStore,
    program: "dsh",
    // Unlike the others, the harness reads a project's settings, and so its guard, only when it is told to.
    args: (log, message, projectFile) => [
      ...["--profile", "headless"],
      ...(projectFile ? ["--patch", projectFile] : []),
      ...["--patch", patchPath(log), ...message],
    ],
    // The harness has no flag that resumes a session, so a patch puts our runner in place of the headless one.
    files(log) {
      const name = fileURLToPath(new URL("../cli/dsh-runner.mjs", import.meta.url));
      const patches = [
        { id: "headless-startup", disabled: true },
        { id: "headless-runner", disabled: true },
        { insert: [{ id: "trajectory-resume", name, config: { sessionId: log.agentSessionId } }] },
      ];
      return [{ path: patchPath(log), content: [`${JSON.stringify(patches, null, 2)}\n`] }];
    },
  },
};

export interface Launch {
  cwd: string;
  env: Record<string, string>;
  program: string;
  args: string[];
}

export function launchOf(
  name: AgentName,
  log: WrittenLog,
  { cwd, message, projectFile }: { cwd: string; message?: string; projectFile?: string },
): Launch {
  const { program, args } = agents[name];
  const variable = homeVariables[name];
  const env = process.env[variable] ? { [variable]: agentHome(name) } : {};
  return { cwd, env, program, args: args(log, message === undefined ? [] : ["--", message], projectFile) };
}

/** The launch as a line for a POSIX shell. */
export function commandLine({ cwd, env, program, args }: Launch): string {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${shellWord(value)}`);
  return ["cd", shellWord(cwd), "&&", ...variables, program, ...args.map(shellWord)].join(" ");
}
