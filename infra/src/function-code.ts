import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Config } from "@trajectory/core/config";
import { configFileName, type FunctionName } from "@trajectory/functions/lambda";
import { Stage } from "aws-cdk-lib";
import { Code } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";

/** This path holds both from infra/src and from the built construct in dist/cdk. */
const bundles = fileURLToPath(new URL("../../dist/functions", import.meta.url));

/** A function's built bundle with the config beside it, so that a changed config is deployed as changed code. */
export function functionCode(scope: Construct, name: FunctionName, config: Config): Code {
  const folder = join(Stage.of(scope)?.outdir ?? "cdk.out", `trajectory.${scope.node.addr}`, name);
  rmSync(folder, { recursive: true, force: true });
  cpSync(join(bundles, name), folder, { recursive: true });
  writeFileSync(join(folder, configFileName), JSON.stringify(config));
  return Code.fromAsset(folder);
}
