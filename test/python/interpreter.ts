import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect } from "vitest";

const packageFolder = join(import.meta.dirname, "../../packages/python");

/** Python in this folder, with the SDK importable and none of the caller's Trajectory settings. */
export function spawnPython(args: string[], env = {}) {
  const settings = { TRAJECTORY_URL: "", TRAJECTORY_KEY: "", PYTHONPATH: packageFolder, PYTHONUTF8: "1" };
  return spawn(process.env.PYTHON ?? "python3", ["-B", ...args], {
    cwd: import.meta.dirname,
    env: { ...process.env, ...settings, ...env },
  });
}

/** Runs it to a successful end. */
export async function python(args: string[], env = {}, input = "") {
  const child = spawnPython(args, env);
  child.stdin.end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  expect(code, stderr).toBe(0);
  return { stdout, stderr };
}

export async function unittest(args: string[], env = {}) {
  const { stderr } = await python(["-m", "unittest", ...args], env);
  expect(stderr).toMatch(/^Ran [1-9]/m);
}
