/** `npm run simulate -- [--seeds 100000] [--first 1] [--jobs N] [--without SAFEGUARD]` */
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { SeedProcess, serveSeeds } from "./seed-process.ts";
import { sabotages } from "./simulate.ts";

const progressEveryMs = 15_000;
const failuresExplainedMax = 20;

const options = {
  seeds: { type: "string", default: "100000" },
  first: { type: "string", default: "1" },
  jobs: { type: "string", default: String(availableParallelism()) },
  without: { type: "string" },
  child: { type: "boolean" },
} as const;
const { values } = parseArgs({ options });
const [seeds, first, jobs] = [values.seeds, values.first, values.jobs].map(Number);
const { without } = values;
if (![seeds, first, jobs].every((value) => Number.isSafeInteger(value) && value > 0))
  throw new Error("--seeds, --first and --jobs take whole numbers.");
if (without !== undefined && !Object.hasOwn(sabotages, without))
  throw new Error(`--without takes one of: ${Object.keys(sabotages).join("; ")}.`);

const failed: number[] = [];
const totals = { seeds: 0, calls: 0, purged: 0, bundles: 0, erasures: 0 };
const running = new Set<number>();
const startedAt = Date.now();
let next = first;

async function runSeeds() {
  const child = new SeedProcess(import.meta.filename, ["--child"]);
  while (next < first + seeds) {
    const seed = next++;
    running.add(seed);
    const { violations, ...counts } = await child.run({ seed, without });
    running.delete(seed);
    totals.seeds++;
    for (const name of ["calls", "purged", "bundles", "erasures"]) totals[name] += counts[name] ?? 0;
    if (violations.length === 0) continue;
    const explained = failed.push(seed) <= failuresExplainedMax;
    console.log(`seed ${seed} failed${explained ? `: ${violations[0]}` : ""}`);
  }
  child.end();
}

/** It names the seed from which a run that is stopped here would have to go on. */
function printProgress() {
  const minutesLeft = (((Date.now() - startedAt) / totals.seeds) * (seeds - totals.seeds)) / 60_000;
  const estimate = totals.seeds > 0 ? `; about ${Math.ceil(minutesLeft)} min left` : "";
  console.log(
    `${totals.seeds} of ${seeds} seeds run, all before ${Math.min(next, ...running)}; ${failed.length} failed${estimate}`,
  );
}

async function runAll() {
  const progress = setInterval(printProgress, progressEveryMs);
  await Promise.all(Array.from({ length: Math.min(jobs, seeds) }, runSeeds));
  clearInterval(progress);
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  console.log(
    `seeds ${first} to ${first + seeds - 1} in ${seconds} s: ${failed.length} failed; ${totals.calls} storage calls, ${totals.purged} purges, ${totals.erasures} erasures, ${totals.bundles} bundles verified`,
  );
  if (failed.length === 0) return;
  failed.sort((a, b) => a - b);
  console.log(
    `replay one: npm run simulate -- --first ${failed[0]} --seeds 1${without ? ` --without "${without}"` : ""}`,
  );
  console.log(`failing seeds: ${failed.join(" ")}`);
  process.exitCode = 1;
}

if (values.child) serveSeeds();
else await runAll();
