import { chmod, rm } from "node:fs/promises";
import { build } from "esbuild";

const outdir = "dist/cli";

/** The CommonJS libraries inside the bundle call `require` for Node's own modules. */
const requireShim =
  'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);';

/** What a command imports with `import()` goes into a chunk of its own, which the other commands never load. */
export async function buildCli(): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  await build({
    entryPoints: {
      trajectory: "packages/cli/src/main.ts",
      "dsh-runner": "packages/cli/src/resume/dsh-runner.ts",
    },
    outdir,
    // Beside the entry point, so that `../viewer` is the same folder from every chunk.
    chunkNames: "[name]-[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    // These load files from their own folders.
    external: ["classic-level", "dynalite"],
    banner: { js: requireShim },
    logLevel: "warning",
  });
  await chmod(`${outdir}/trajectory.js`, 0o755);
}
