import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { messageOf } from "@trajectory/core";
import { readConfigFile } from "@trajectory/core/config";
import type { Outputs } from "@trajectory/infra/internal";
import { nextSteps, webhookWarnings } from "@trajectory/infra/internal";

const outdir = "cdk.out";

function node(args: string[], env: NodeJS.ProcessEnv = {}): void {
  const { status } = spawnSync(process.execPath, args, { stdio: "inherit", env: { ...process.env, ...env } });
  if (status !== 0) process.exit(status ?? 1);
}

/** Runs the app without CDK's command, which would look for an AWS account even to synthesize. */
function synth(stackName: string): void {
  node(["--import", "tsx", "infra/src/main.ts"], { CDK_OUTDIR: outdir });
  console.log(`Wrote ${outdir}/${stackName}.template.json`);
}

function deploy(stackName: string, cdkArgs: string[]): void {
  const cdk = createRequire(import.meta.url).resolve("aws-cdk/bin/cdk");
  const outputsFile = `${outdir}/outputs.json`;
  console.log(
    "A new AWS account may run only 10 Lambda functions at once. docs/guides/deploy.md says how to check and raise that quota.\n",
  );
  node([cdk, "deploy", "--outputs-file", outputsFile, ...cdkArgs]);
  const outputs: Record<string, Outputs> = JSON.parse(readFileSync(outputsFile, "utf8"));
  if (outputs[stackName]) console.log(nextSteps(outputs[stackName]));
}

const [command, ...rest] = process.argv.slice(2);
try {
  // First, so that a mistake in the config gets one sentence, and at once.
  const config = readConfigFile(process.env.TRAJECTORY_CONFIG);
  const stackName = config.aws.stack_name;
  if (command !== "synth" && command !== "deploy")
    throw new Error("Run `npm run synth` or `npm run deploy`.");
  node(["--import", "tsx", "scripts/build.ts"]);
  if (command === "synth") synth(stackName);
  else deploy(stackName, rest);
  // Last, where they are seen. The stack warns too, but only CDK's own command prints that, and before all else.
  for (const warning of webhookWarnings(config, stackName)) console.warn(warning);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
