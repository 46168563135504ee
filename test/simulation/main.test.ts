import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { SeedProcess } from "./seed-process.ts";
import { sabotages, simulate } from "./simulate.ts";

const folder = mkdtempSync(join(tmpdir(), "trajectory-seeds-"));
afterAll(() => rmSync(folder, { recursive: true }));

const program = join(folder, "seeds.mjs");
writeFileSync(
  program,
  `process.on("message", ({ seed }) => {
    if (seed === 1) process.exit(3);
    if (seed !== 2) process.send({ violations: [] });
  });`,
);

it("goes on past failing seeds, and ends with their numbers and status 1", async () => {
  const without = "the id check";
  const failing = [];
  for (let seed = 1; seed <= 6; seed++)
    if ((await simulate(seed, sabotages[without])).violations.length > 0) failing.push(seed);
  expect(failing.length).toBeGreaterThan(1);

  const args = ["--import=tsx", join(import.meta.dirname, "main.ts"), "--seeds=6", "--jobs=2"];
  const { status, stdout } = spawnSync(process.execPath, [...args, "--without", without]);
  expect(stdout.toString().trim().split("\n").at(-1)).toBe(`failing seeds: ${failing.join(" ")}`);
  expect(status).toBe(1);
});

it("fails a seed whose process crashes, and runs the next in a new one", async () => {
  const child = new SeedProcess(program, []);
  expect(await child.run({ seed: 1 })).toEqual({ violations: ["its process ended with status 3"] });
  expect(await child.run({ seed: 3 })).toEqual({ violations: [] });
  child.end();
});

it("fails a seed that never ends", async () => {
  expect(await new SeedProcess(program, [], 100).run({ seed: 2 })).toEqual({
    violations: ["it did not end within 100 ms"],
  });
});
