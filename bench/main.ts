import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import { generatedCorpus, readCorpus } from "./corpus.ts";
import { describe, type Figure, isMissed, type Section } from "./figures.ts";
import { isolatedFlag, serveIsolated } from "./isolated.ts";
import { latencyMs } from "./latency.ts";
import { Rig } from "./rig.ts";
import { erasure, erasureWork } from "./sections/erasure.ts";
import { exportWork, otherExports, teamExport } from "./sections/exports.ts";
import { archiveSize, hundredThousand, longSessionWork, million } from "./sections/long-sessions.ts";
import { sealCalls } from "./sections/seal.ts";
import { search, searchWork } from "./sections/search.ts";
import { withTables } from "./tables.ts";

// What only the main process needs is imported late, so that it does not count in an isolated process's memory.
const sections: Record<string, Section> = {
  append: async (settings) => (await import("./sections/peer.ts")).append(settings),
  read: async (settings) => (await import("./sections/peer.ts")).read(settings),
  units: async (settings) => (await import("./sections/peer.ts")).units(settings),
  "cold-start": async (settings) => (await import("./sections/cold-start.ts")).coldStart(settings),
  bill: async (settings) => (await import("./sections/bill.ts")).bill(settings),
  "other-bills": async (settings) => (await import("./sections/bill.ts")).otherBills(settings),
  waiters: async (settings) => (await import("./sections/waiters.ts")).waitingBill(settings),
  "archive-size": archiveSize,
  "hundred-thousand": hundredThousand,
  million,
  erasure,
  redaction: async (settings) => (await import("./sections/redaction.ts")).redaction(settings),
  "hostile-text": async (settings) => (await import("./sections/redaction.ts")).hostileText(settings),
  rules: async (settings) => (await import("./sections/rules.ts")).guardRules(settings),
  search,
  seal: sealCalls,
  export: teamExport,
  "export-formats": otherExports,
  commands: async (settings) => (await import("./sections/commands.ts")).commands(settings),
  resume: async (settings) => (await import("./sections/resume.ts")).resume(settings),
  "guard-hook": async (settings) => (await import("./sections/guard-hook.ts")).guardHook(settings),
  viewer: async (settings) => (await import("./sections/viewer.ts")).viewer(settings),
};

/** The viewer's section needs a browser, which `npm ci` does not install, and the other bills take long. */
const onlyByName = ["viewer", "other-bills"];

function parseScale(text: string): number {
  if (Number(text) >= 0.01 && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError("Write a number from 0.01 to 1.");
}

const page = "docs/performance.md";

function writePage(setting: string, measured: ReadonlyMap<string, Figure[]>): void {
  writeFileSync(page, withTables(readFileSync(page, "utf8"), setting, measured));
  execFileSync("npx", ["biome", "format", "--write", page]);
}

async function run(options: {
  corpus?: string;
  only?: string[];
  scale: number;
  latency?: true;
  write?: true;
}): Promise<void> {
  Rig.latencyByDefault = options.latency ?? false;
  const corpus = options.corpus ? readCorpus(options.corpus) : generatedCorpus();
  const setting = `${corpus.name}; Node ${process.version}; ${cpus().length} × ${cpus()[0]?.model}`;
  console.log(`${setting}; scale ${options.scale}${options.latency ? "; with storage latency" : ""}\n`);
  const measured = new Map<string, Figure[]>();
  for (const [name, section] of Object.entries(sections)) {
    if (options.only ? !options.only.includes(name) : onlyByName.includes(name)) continue;
    const figures = await section({ corpus, scale: options.scale });
    for (const figure of figures) console.log(describe(figure));
    measured.set(name, figures);
    if (options.write) writePage(`Measured with ${setting}.`, measured);
  }
  const missed = [...measured.values()].flat().filter(isMissed).length;
  console.log(
    `\nMarks missed: ${missed}. All ran on emulators, and bills are computed from counted calls, not billed.`,
  );
}

if (process.argv[2] === isolatedFlag)
  await serveIsolated(
    { ...longSessionWork, ...erasureWork, ...exportWork, ...searchWork },
    process.argv[3] ?? "",
  );
else {
  await new Command("npm run bench --")
    .option("--corpus <file>", "JSON Lines of events to use instead of generated ones")
    .addOption(
      new Option(
        "--only <sections...>",
        `run only these; ${onlyByName.join(" and ")} run only if named`,
      ).choices(Object.keys(sections)),
    )
    .option("--scale <fraction>", "shrink the data, to see that the benchmark works", parseScale, 1)
    .option(
      "--latency",
      `add ${latencyMs.dynamodb} ms to each DynamoDB call and ${latencyMs.s3} ms to each S3 call`,
    )
    .addOption(new Option("--write", `put the figures into ${page}`).conflicts(["scale", "latency"]))
    .action(run)
    .parseAsync();
}
