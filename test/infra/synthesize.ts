import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ConfigInput, resolveConfig } from "@trajectory/core/config";
import { createCdkApp } from "@trajectory/infra/internal";

/** Synthesizes the stack in this process, with cdk-nag, and gives its template with every reference filled in. */
export function synthesize(config: ConfigInput = {}) {
  const outdir = mkdtempSync(join(tmpdir(), "trajectory-stack-"));
  const [{ template }] = createCdkApp(resolveConfig(config), { outdir }).synth().stacks;
  const resources = Object.entries(template.Resources).map(([id, resource]) => ({
    id,
    ...resolve(resource),
  }));
  return {
    outdir,
    outputs: resolve(template.Outputs),
    resources,
    ofType: (type: string) => resources.filter((resource) => resource.Type === `AWS::${type}`),
    /** The resource whose logical id is `Service` + `path` + CDK's hash. */
    named: (path: string) => resources.find(({ id }) => id.slice(0, -8) === `Service${path}`),
    remove: () => rmSync(outdir, { recursive: true }),
  };
}

export type Synthesized = ReturnType<typeof synthesize>;

/** A resource's name here is its logical id in lower case, and its ARN is that after `arn:`. */
export const nameOf = (logicalId: string) => logicalId.toLowerCase();
export const arnOf = (logicalId: string) => `arn:${nameOf(logicalId)}`;

function resolve(value) {
  if (Array.isArray(value)) return value.map(resolve);
  if (typeof value !== "object" || value === null) return value;
  if (value.Ref) return nameOf(value.Ref);
  if (value["Fn::Join"]) return resolve(value["Fn::Join"][1]).join(value["Fn::Join"][0]);
  if (value["Fn::GetAtt"]) {
    const [logicalId, attribute] = value["Fn::GetAtt"];
    return attribute === "Arn" ? arnOf(logicalId) : `${arnOf(logicalId)}/${attribute}`;
  }
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, resolve(item)]));
}
