/** Delivers notifications to the config's webhooks. */

export { resolveSetting, type WebhookHost } from "./endpoint.ts";
export { type Dispatch, Notifier } from "./notifier.ts";
