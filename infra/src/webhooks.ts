import { type Config, referenceIn, type Webhook } from "@trajectory/core/config";
import { Annotations, Stack, Token } from "aws-cdk-lib";
import type { Construct } from "constructs";

/** The notify queue and function exist only for webhooks, because Lambda's polls of even an empty queue are billed. */
export function namesInUse<Name extends string>(names: readonly Name[], { webhooks }: Config): Name[] {
  return names.filter((name) => name !== "notify" || webhooks.length > 0);
}

/** The Parameter Store parameters that the webhooks name. */
export function webhookParameters({ webhooks }: Config): string[] {
  const settings = webhooks.flatMap(({ url, secret = "" }) => [url, secret]);
  return [...new Set(settings.flatMap((setting) => referenceIn(setting)?.name ?? []))];
}

const parameterFor = (stackName: string, variable: string): string => `/trajectory/${stackName}/${variable}`;

/** For each `env:NAME` in the webhooks, how to store its value where the stack looks for it. */
export function webhookWarnings({ webhooks }: Config, stackName: string): string[] {
  const references = webhooks.flatMap(({ url, secret = "" }) => [url, secret]).map(referenceIn);
  const variables = new Set(references.flatMap((found) => (found?.store === "env" ? [found.name] : [])));
  return [...variables].map((name) => {
    const parameter = parameterFor(stackName, name);
    return `On AWS, env:${name} is read from Parameter Store, and its webhook fails until the value is there. Store it in the stack's account and region:

  aws ssm put-parameter --name ${parameter} --type SecureString --overwrite --value "$${name}"
`;
  });
}

/**
 * The config as the functions get it. A function's variables are part of the template, so `env:NAME` stands for the
 * parameter `/trajectory/STACK/NAME`, and the variable itself is never read.
 */
export function withWebhookParameters(scope: Construct, config: Config): Config {
  checkWebhooks(config);
  const own = Stack.of(scope).stackName;
  // A nested stack has no name before it is deployed.
  const stackName = Token.isUnresolved(own) ? config.aws.stack_name : own;
  for (const warning of webhookWarnings(config, stackName))
    Annotations.of(scope).addWarningV2("trajectory:webhookParameter", warning);
  const onAws = (setting: string): string => {
    const reference = referenceIn(setting);
    return reference?.store === "env" ? `ssm:${parameterFor(stackName, reference.name)}` : setting;
  };
  const webhooks = config.webhooks.map(({ url, secret, ...rest }) => ({
    ...rest,
    url: onAws(url),
    secret: secret && onAws(secret),
  }));
  return { ...config, webhooks };
}

/** Refuses the settings that would put a secret into the template or the functions' code, or could never be reached. */
function checkWebhooks({ webhooks }: Config): void {
  const problems = webhooks.flatMap((webhook, place) =>
    (["url", "secret"] as const).flatMap((name) => {
      const problem = problemOf(webhook, name);
      return problem ? [`webhooks.${place}.${name}: ${problem}.`] : [];
    }),
  );
  if (problems.length > 0) throw new Error(problems.join(" "));
}

function problemOf(webhook: Webhook, name: "url" | "secret"): string | undefined {
  const setting = webhook[name];
  if (setting === undefined || referenceIn(setting)) return undefined;
  const remedy = "Put the value in Parameter Store as a SecureString, and write ssm:/PATH";
  // Whoever has a Slack webhook's URL can post to its channel.
  if (name === "secret" || webhook.format === "slack")
    return `it is a credential, and the config is deployed with the functions' code. ${remedy}`;
  return /^https:/i.test(setting) ? undefined : "must be an https URL on AWS";
}
