import { TrajectoryError } from "@trajectory/core";
import type { Config, Reference } from "@trajectory/core/config";
import { resolveSetting, type WebhookHost } from "@trajectory/core/webhooks";

async function lookUp({ store, name }: Reference): Promise<string | undefined> {
  if (store === "env") return process.env[name];
  const message = `The webhook setting ssm:${name} works only on AWS. Give the local server env:NAME instead.`;
  throw new TrajectoryError("invalid", "invalid_config", message);
}

export const localWebhookHost = { allowsHttp: true, lookUp } satisfies Omit<WebhookHost, "url">;

/** Throws for a setting that is missing or unfit, so that it stops the start and not the first message. */
export async function checkWebhooks({ webhooks }: Config): Promise<void> {
  for (const [place, { url, secret }] of webhooks.entries()) {
    await resolveSetting(localWebhookHost, place, "url", url);
    if (secret) await resolveSetting(localWebhookHost, place, "secret", secret);
  }
}
