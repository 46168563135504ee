import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { print, printJson, wantsJson, warn } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { UsageError } from "../usage.ts";
import { agents, commandLine, type Launch } from "./agents.ts";
import { type ResumeOptions, resumeSession } from "./resume.ts";

export type ResumeFlags = Omit<ResumeOptions, "at"> & { run?: boolean };

const untried =
  "This transcript has the shape of recorded ones, but has not been tried with the real Claude Code.";

export async function runResume(id: string, flags: ResumeFlags, command: Command): Promise<void> {
  const { title, program } = agents[flags.agent];
  if (flags.message?.trim() === "") throw new UsageError("--message is empty.");
  const missing = flags.run && spawnSync(program, ["--version"], { stdio: "ignore" }).error;
  if (missing)
    throw new Error(`Cannot run ${program} (${missing.message}). Install ${title}, or leave out --run.`);

  const resumed = await withProgress(`Resuming ${id}`, () => resumeSession(connect(command), id, flags));
  const { sessionId, agentSessionId, path, launch } = resumed;
  const lines = [
    ...(sessionId === id ? [] : [`Forked ${id} after ${flags.afterEvent} as ${sessionId}`]),
    `Wrote ${path}`,
    ...resumed.notes,
    ...(flags.agent === "claude-code" ? [untried] : []),
  ];
  if (wantsJson(command)) {
    warn(lines.join("\n"));
    printJson({ sessionId, agentSessionId, command: commandLine(launch) });
  } else print([...lines, "", flags.run ? "Running:" : "Continue with:", commandLine(launch)].join("\n"));
  if (flags.run) process.exitCode = await run(launch, wantsJson(command));
}

/** With `--json`, what the agent prints goes to stderr, so that stdout stays one JSON value. */
async function run({ cwd, env, program, args }: Launch, json: boolean): Promise<number> {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: [0, json ? 2 : 1, 2] });
  // The terminal sends Ctrl-C to the agent too, which may only want to interrupt its turn.
  process.on("SIGINT", () => undefined);
  process.on("SIGTERM", () => child.kill());
  const [code] = await once(child, "exit");
  return code ?? 1;
}
