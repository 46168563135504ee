import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { dayMs, hourMs, limits, minuteMs } from "@trajectory/core";
import { parse } from "csv-parse/sync";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { runCommand } from "../support/command.ts";
import { type Deployment, startDeployment } from "./deployment.ts";

const yearMs = 365 * dayMs;
let d: Deployment;

beforeEach(async () => {
  d = await startDeployment();
  await d.write("s", 1);
  await d.seal();
});
afterEach(() => d.close());

const alarms = () => d.telemetry.lines.filter(({ level }) => level === "alarm").map(({ code }) => code);
const lastLeafTime = async () => (await d.entries()).at(-1).leaf.time;

describe("a seal", () => {
  it.each([
    ["a year ahead", yearMs, false],
    ["two months ahead", 60 * dayMs, false],
    ["years ahead, for the writer too", 10 * yearMs, true],
    ["years behind", -10 * yearMs, false],
  ])("refuses a clock that is %s, and goes on when it is back", async (_, jumpMs, writesMeanwhile) => {
    // The second time shows that the first refusal does not count towards accepting the clock.
    for (const times of [1, 2]) {
      await d.write("s", 1);
      await d.stream.settled();
      d.clock.advance(jumpMs);
      if (writesMeanwhile) await d.write("s", 1);
      await expect(d.seal()).rejects.toMatchObject({ code: "clock_wrong" });
      expect(alarms()).toEqual(Array(times).fill("clock_wrong"));
      d.clock.advance(hourMs - jumpMs);
      expect(await d.seal()).toMatchObject({ sealed: 1 });
      expect(Math.abs((await lastLeafTime()) - d.clock.now())).toBeLessThan(minuteMs);
    }
  });

  it("does not take a second jump for a clock that has run on", async () => {
    await d.write("s", 1);
    for (const jumpMs of [60 * dayMs, yearMs]) {
      d.clock.advance(jumpMs);
      await expect(d.seal()).rejects.toMatchObject({ code: "clock_wrong" });
    }
  });

  it("seals at once after idle months", async () => {
    d.clock.advance(200 * dayMs);
    expect(await d.seal()).toMatchObject({ sealed: 0 });
    await d.write("s", 1);
    expect(await d.seal({ marker: true })).toMatchObject({ sealed: 1 });
    expect(alarms()).toEqual([]);
  });

  it("goes on by itself after the service was off for months with events unsealed", async () => {
    await d.write("s", 1);
    d.clock.advance(200 * dayMs);
    await expect(d.seal()).rejects.toThrow(/goes on by itself/);
    d.clock.advance(limits.sealClockConfirmMs);
    expect(await d.seal()).toMatchObject({ sealed: 1 });
    expect(d.clock.now() - (await lastLeafTime())).toBeLessThan(minuteMs);
  });
});

describe("a ledger that a wrong clock got into", () => {
  const edit = (name: string) =>
    d.api.append("s", [
      { id: name, type: "tool.call", data: { tool: "file_edit", params: { path: name } } },
      { type: "tool.result", data: { toolCallId: name, status: "success" } },
    ]);

  /** The clock stays wrong for long enough to be accepted. */
  async function sealWithClockOffBy(ms: number) {
    await d.stream.settled();
    d.clock.advance(ms);
    await expect(d.seal()).rejects.toMatchObject({ code: "clock_wrong" });
    d.clock.advance(limits.sealClockConfirmMs);
    await d.seal();
    d.clock.advance(-ms);
  }

  async function filesChanged(from: number, to: number) {
    const run = (...args) => runCommand(args.map(String), { cwd: d.data, env: { TRAJECTORY_URL: d.url } });
    await run(
      "audit",
      "export",
      "--format",
      "bundle",
      "--by",
      "received",
      "--from",
      from,
      "--to",
      to,
      "--output",
      `b${from}`,
    );
    expect(
      await run("verify", `b${from}`, "--verifier-key", await d.key(), "--report", `t${from}`),
    ).toMatchObject({ code: 0 });
    return parse(await readFile(join(d.data, `t${from}/files.csv`)), { bom: true, columns: true }).map(
      ({ path }) => path,
    );
  }

  it("gives right periods although every later leaf is dated years ahead", async () => {
    const start = d.clock.now();
    await edit("first");
    await sealWithClockOffBy(10 * yearMs);
    for (const name of ["second", "third"]) {
      d.clock.advance(3 * dayMs);
      await edit(name);
      await d.seal({ marker: name === "third" });
    }
    d.clock.advance(3 * dayMs);
    expect(alarms()).toEqual(["clock_wrong", "ledger_ahead"]);

    expect(await filesChanged(start, start + dayMs)).toEqual(["first"]);
    expect(await filesChanged(start + dayMs, start + 8 * dayMs)).toEqual(["second", "third"]);
    await d.api.runJob("export");
    const { files } = (await d.api.get("/v1/exports/scheduled")).body;
    expect(files.at(-1).day).toBe(new Date(d.clock.now()).toISOString().slice(0, 10));
  });

  it.each([
    ["20 hours", 20 * hourMs],
    ["three months", 90 * dayMs],
  ])("gives right periods after the whole machine ran %s ahead for several seals", async (_, jumpMs) => {
    d.clock.advance(jumpMs);
    for (const id of ["a", "b", "c"]) {
      d.clock.advance(5 * minuteMs);
      await d.write(id, 1);
      await d.seal();
    }
    d.clock.advance(-jumpMs);
    const start = d.clock.now();
    for (const name of ["first", "second"]) {
      await edit(name);
      await d.seal();
      d.clock.advance(3 * hourMs);
    }
    expect(alarms()).toEqual(["ledger_ahead"]);
    expect(await filesChanged(start, start + 2 * hourMs)).toEqual(["first"]);
    expect(await filesChanged(start + 2 * hourMs, start + 4 * hourMs)).toEqual(["second"]);
  });

  it("gives right periods although a leaf is dated before its events arrived", async () => {
    d.clock.advance(10 * dayMs);
    const start = d.clock.now();
    await edit("late");
    await sealWithClockOffBy(-10 * yearMs);
    expect(await filesChanged(start - dayMs, start + minuteMs)).toEqual(["late"]);
  });
});
