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
      trajectory: "packages/cli/src/start.ts",
      "dsh-plugin": "packages/cli/src/dsh-plugin/index.ts",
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
  // CommonJS, because importing one of Node's modules evaluates all of its lazy exports, `fetch`'s client among them.
  await build({
    entryPoints: ["packages/cli/src/guard/main.ts"],
    outfile: `${outdir}/guard.cjs`,
    bundle: true,
    format: "cjs",
    platform: "node",
    target: "node20",
    supported: { "dynamic-import": false },
    logLevel: "warning",
  });
  await chmod(`${outdir}/trajectory.js`, 0o755);
}
