import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";

export async function buildSdk(): Promise<void> {
  await Promise.all([
    build({
      entryPoints: ["packages/sdk/src/index.ts"],
      outfile: "dist/sdk/index.js",
      bundle: true,
      format: "esm",
      platform: "node",
      target: "node20",
      logLevel: "warning",
    }),
    buildDeclarations(),
  ]);
}

/** The types of both of the package's entry points, the SDK and the construct. */
async function buildDeclarations(): Promise<void> {
  const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
  await rm("dist/types", { recursive: true, force: true });
  await promisify(execFile)(process.execPath, [join(typescript, "bin/tsc"), "-p", "tsconfig.types.json"]);
}
