import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Cost } from "./isolated.ts";

/** Loaded before the command, to print its peak size as it exits. isolated.ts says why not simply `maxRSS`. */
const reportPeak = `
  import { existsSync, readFileSync, writeSync } from "node:fs";
  const status = "/proc/self/status";
  const peakKiB = () => (existsSync(status) ? /VmHWM:\\s*(\\d+)/.exec(readFileSync(status, "utf8"))[1] : process.resourceUsage().maxRSS);
  process.on("exit", () => writeSync(2, "peak " + peakKiB()));`;

/** Runs the built `trajectory` command, which must succeed. Its time includes starting Node. */
export async function runCommand(...args: string[]): Promise<Cost & { stdout: string }> {
  const start = performance.now();
  const preload = `data:text/javascript,${encodeURIComponent(reportPeak)}`;
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [
    "--import",
    preload,
    "dist/cli/trajectory.js",
    ...args,
  ]);
  return {
    stdout,
    ms: performance.now() - start,
    peakMegabytes: (Number(/peak (\d+)$/.exec(stderr)?.[1]) * 1024) / 1e6,
  };
}
