import { type Config, referenceIn, type Webhook } from "@trajectory/core/config";

/** The notify queue and function exist only for webhooks, because Lambda's polls of even an empty queue are billed. */
export function namesInUse<Name extends string>(names: readonly Name[], { webhooks }: Config): Name[] {
  return names.filter((name) => name !== "notify" || webhooks.length > 0);
}

/** The Parameter Store parameters that the webhooks name. */
export function webhookParameters({ webhooks }: Config): string[] {
  const settings = webhooks.flatMap(({ url, secret = "" }) => [url, secret]);
  return [...new Set(settings.flatMap((setting) => referenceIn(setting)?.name ?? []))];
}

/** Refuses the settings that would put a secret into the template or the functions' code, or could never be reached. */
export function checkWebhooks({ webhooks }: Config): void {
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
  if (setting === undefined) return undefined;
  const remedy = "Put the value in Parameter Store as a SecureString, and write ssm:/PATH";
  const reference = referenceIn(setting);
  if (reference?.store === "ssm") return undefined;
  if (reference)
    return `env: cannot work on AWS, where a function's variables are part of the template. ${remedy}`;
  // Whoever has a Slack webhook's URL can post to its channel.
  if (name === "secret" || webhook.format === "slack")
    return `it is a credential, and the config is deployed with the functions' code. ${remedy}`;
  return /^https:/i.test(setting) ? undefined : "must be an https URL on AWS";
}
