/** Runs a TypeScript program as one bundle, as the product ships: a loader would add its own time and memory. */
import { spawnSync } from "node:child_process";
import { build } from "esbuild";
import { functionBundling } from "./build/functions.ts";

const [entry = "", ...args] = process.argv.slice(2);
const outdir = `.bundled/${entry.replace(/\W/g, "-")}`;

await build({
  ...functionBundling,
  entryPoints: { main: entry },
  outdir,
  // These load files from their own folders.
  external: ["classic-level", "dynalite", "esbuild", "playwright-core"],
});

const env = { ...process.env, AWS_EC2_METADATA_DISABLED: "true" };
process.exitCode =
  spawnSync(process.execPath, [`${outdir}/main.js`, ...args], { stdio: "inherit", env }).status ?? 1;
