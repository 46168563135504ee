import { build } from "esbuild";
import { requireShim } from "./require-shim.ts";

export async function buildConstruct(): Promise<void> {
  await build({
    entryPoints: ["infra/src/index.ts"],
    outfile: "dist/cdk/index.js",
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node20",
    // These must be the app's own copies.
    external: ["aws-cdk-lib", "constructs"],
    banner: { js: requireShim },
    logLevel: "warning",
  });
}
