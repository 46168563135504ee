import { existsSync } from "node:fs";
import { cp, rm, writeFile } from "node:fs/promises";
import { type FunctionName, functionNames } from "@trajectory/functions/lambda";
import { type BuildOptions, build } from "esbuild";
import { directImports } from "./entry-points.ts";
import { requireShim } from "./require-shim.ts";
import { sharedStart } from "./shared-start.ts";

export const functionBundling = {
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  // Lambda runs a later Node, but the tests load these very files.
  target: "node20",
  // Only the AWS SDK's ES modules let the commands that are never sent be left out.
  mainFields: ["module", "main"],
  // Names stay, so that a stack trace in the log can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  banner: { js: requireShim },
  plugins: [directImports],
  logLevel: "warning",
} satisfies BuildOptions;

/** One folder for each function, complete but for the config that the stack adds. */
export async function buildFunctions(): Promise<void> {
  await rm("dist/functions", { recursive: true, force: true });
  await Promise.all(functionNames.map(buildFunction));
  if (existsSync("dist/viewer")) await cp("dist/viewer", "dist/functions/api/viewer", { recursive: true });
}

/** What is imported with `import()` goes into a chunk of its own, which a cold start does not even parse. */
async function buildFunction(name: FunctionName): Promise<void> {
  const outdir = `dist/functions/${name}`;
  const entry = `functions/src/lambda/${name}.ts`;
  await build({
    ...functionBundling,
    entryPoints: { index: entry },
    outdir,
    plugins: [...functionBundling.plugins, sharedStart(entry)],
  });
  await writeFile(`${outdir}/package.json`, '{ "type": "module" }\n');
}
