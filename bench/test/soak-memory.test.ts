import { expect, it } from "vitest";
import { judgeMemory } from "../soak/memory.ts";

const steady = { objects: 40e6, cached: 2e6, native: 100e6, files: 50e6 };

/** Five windows in which one part has these floors in MB above the steady state, each with a spike. */
const windowsOf = (part, floors) =>
  floors.map((floor, n) =>
    [floor, floor + 30 * n].map((more) => ({ ...steady, [part]: steady[part] + more * 1e6 })),
  );

it.each([
  ["objects that leak", "objects", [0, 1, 2, 3, 4], false],
  ["native memory that leaks", "native", [0, 12, 24, 36, 48], false],
  ["a warm-up", "native", [0, 60, 62, 58, 61], true],
  ["spikes that pass", "objects", [0, 0, 0, 0, 0], true],
  ["caches that fill", "cached", [0, 10, 20, 30, 40], true],
  ["mapped files that grow", "files", [0, 30, 60, 90, 120], true],
])("judges %s", (_, part, floors, flat) => {
  const verdict = judgeMemory(windowsOf(part, floors));
  expect(verdict.flat).toBe(flat);
  expect(verdict.lines.some((line) => line.includes("NOT FLAT"))).toBe(!flat);
});
