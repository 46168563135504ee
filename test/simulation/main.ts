/** `npm run simulate -- [--seeds 100000] [--first 1] [--jobs N]` */
import { fork } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { simulate } from "./simulate.ts";

const options = {
  seeds: { type: "string", default: "100000" },
  first: { type: "string", default: "1" },
  jobs: { type: "string", default: String(availableParallelism()) },
} as const;
const { values } = parseArgs({ options });
const [seeds, first, jobs] = [values.seeds, values.first, values.jobs].map(Number);
if (![seeds, first, jobs].every((value) => Number.isSafeInteger(value) && value > 0))
  throw new Error("--seeds, --first and --jobs take whole numbers.");

async function runHere() {
  const totals = { failed: 0, calls: 0, purged: 0 };
  for (let seed = first; seed < first + seeds; seed++) {
    const { violations, calls, purged } = await simulate(seed);
    totals.calls += calls;
    totals.purged += purged;
    if (violations.length > 0 && ++totals.failed <= 20)
      console.log(`seed ${seed}: ${violations[0]}\n  npm run simulate -- --first ${seed} --seeds 1`);
    if ((seed - first + 1) % 5000 === 0) console.log(`reached seed ${seed}, ${totals.failed} failed`);
    // A run never leaves the microtask queue, and output needs the event loop.
    await new Promise(setImmediate);
  }
  console.log(
    `seeds ${first} to ${first + seeds - 1}: ${totals.failed} failed; ${totals.calls} storage calls, ${totals.purged} purges`,
  );
  return totals.failed === 0;
}

async function runInChildren() {
  const share = Math.ceil(seeds / jobs);
  const exits = [];
  for (let done = 0; done < seeds; done += share) {
    const args = ["--jobs=1", `--first=${first + done}`, `--seeds=${Math.min(share, seeds - done)}`];
    exits.push(once(fork(import.meta.filename, args), "exit"));
  }
  return (await Promise.all(exits)).every(([code]) => code === 0);
}

process.exitCode = (await (jobs === 1 || seeds === 1 ? runHere() : runInChildren())) ? 0 : 1;
