import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import type { JsonObject } from "@trajectory/core";
import { timeMs } from "./figures.ts";
import { Rig, type RigAddress } from "./rig.ts";

/** Work that is measured in a process of its own, so that its memory is not the benchmark's or dynalite's. */
export type IsolatedWork = (rig: Rig, input: JsonObject) => Promise<unknown>;

export interface Cost {
  ms: number;
  /** The whole process's peak resident size. */
  peakMegabytes: number;
}

export const isolatedFlag = "--isolated";

/** Runs the work that main.ts lists under `name` in a new process, on the same storage. */
export async function runIsolated(rig: Rig, name: string, input: JsonObject = {}): Promise<Cost> {
  const args = [process.argv[1] ?? "", isolatedFlag, JSON.stringify({ name, input, address: rig.address })];
  return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout) as Cost;
}

/** Runs in the new process: does the work that `runIsolated` asked for, and prints its cost. */
export async function serveIsolated(known: Record<string, IsolatedWork>, request: string): Promise<void> {
  const { name, input, address } = JSON.parse(request) as {
    name: string;
    input: JsonObject;
    address: RigAddress;
  };
  const work = known[name];
  if (!work) throw new Error(`There is no isolated work named ${name}.`);
  const ms = await Rig.use((rig) => timeMs(() => work(rig, input)), address);
  console.log(JSON.stringify({ ms, peakMegabytes: peakBytes() / 1e6 } satisfies Cost));
}

/** On Linux `maxRSS` starts at the size of the parent, so there the kernel's own figure for this program is read. */
function peakBytes(): number {
  if (process.platform !== "linux") return process.resourceUsage().maxRSS * 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1]) * 1024;
}
