import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

export const commandPath = join(import.meta.dirname, "../../dist/cli/trajectory.js");

export interface CommandOptions {
  /** The path of another release's command. */
  program?: string;
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string | Uint8Array;
}

/** Starts the built command. It inherits none of the caller's Trajectory or AWS settings. */
export function spawnCommand(
  args: string[],
  { program = commandPath, env, cwd, input }: CommandOptions = {},
) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(TRAJECTORY|AWS)_/.test(name));
  const child = spawn(process.execPath, [program, ...args], {
    cwd,
    env: { ...Object.fromEntries(inherited), AWS_EC2_METADATA_DISABLED: "true", ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => undefined).end(input);
  const finished = once(child, "close").then(([code]) => ({ code: code as number | null, ...output }));
  return { child, output, finished };
}

/** Runs the built command to its end. */
export const runCommand = (args: string[], options?: CommandOptions) => spawnCommand(args, options).finished;

/** `trajectory serve` as a process of its own. Give it the `port` of one that was killed to take its place. */
export async function spawnServer({
  data,
  port = 0,
  args = [],
  program,
}: {
  data: string;
  port?: number;
  args?: string[];
  program?: string;
}) {
  const { child, output, finished } = spawnCommand(
    ["serve", "--data", data, "--port", String(port), ...args],
    { cwd: data, program },
  );
  const url = await new Promise<string>((resolve, reject) => {
    child.stdout.on("data", () => {
      const found = /listening on (\S+)\n/.exec(output.stdout)?.[1];
      if (found) resolve(found);
    });
    finished.then(({ stderr }) => reject(new Error(`The server did not start: ${stderr}`)));
  });
  const end = (signal: NodeJS.Signals) => () => {
    child.kill(signal);
    return finished;
  };
  return {
    url,
    port: Number(new URL(url).port),
    pid: child.pid,
    output,
    kill: end("SIGKILL"),
    stop: end("SIGTERM"),
  };
}
