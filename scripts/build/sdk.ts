import { build } from "esbuild";

export async function buildSdk(): Promise<void> {
  await build({
    entryPoints: ["packages/sdk/src/index.ts"],
    outfile: "dist/sdk/index.js",
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node20",
    logLevel: "warning",
  });
}
