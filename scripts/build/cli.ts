import { chmod, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { directImports } from "./entry-points.ts";
import { requireShim } from "./require-shim.ts";

const outdir = "dist/cli";

/** What a command imports with `import()` goes into a chunk of its own, which the other commands never load. */
export async function buildCli(): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  await build({
    entryPoints: {
      main: "packages/cli/src/main.ts",
      "dsh-plugin": "packages/cli/src/dsh-plugin/index.ts",
      "dsh-runner": "packages/cli/src/resume/dsh-runner.ts",
    },
    outdir,
    outExtension: { ".js": ".mjs" },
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
    plugins: [directImports],
    logLevel: "warning",
  });
  await buildStart();
}

/**
 * The command's first file and the guard are CommonJS. Starting Node's loader of ES modules would add a quarter to
 * Node's own start, and an agent waits for the guard before every tool call.
 */
async function buildStart(): Promise<void> {
  const commonJs = {
    bundle: true,
    format: "cjs",
    platform: "node",
    target: "node20",
    logLevel: "warning",
  } as const;
  await writeFile(`${outdir}/package.json`, '{ "type": "commonjs" }\n');
  await build({
    ...commonJs,
    entryPoints: ["packages/cli/src/guard/main.ts"],
    outfile: `${outdir}/guard.js`,
    supported: { "dynamic-import": false },
  });
  await build({
    ...commonJs,
    entryPoints: ["packages/cli/src/start.ts"],
    outfile: `${outdir}/trajectory.js`,
    define: { "import.meta.url": "__filename" },
    plugins: [
      {
        name: "main-is-built-apart",
        setup: ({ onResolve }) =>
          onResolve({ filter: /^\.\/main\.ts$/ }, () => ({ path: "./main.mjs", external: true })),
      },
    ],
  });
  await chmod(`${outdir}/trajectory.js`, 0o755);
}
