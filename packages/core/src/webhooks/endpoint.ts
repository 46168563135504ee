import { createHmac, hash } from "node:crypto";
import { TrajectoryError } from "../base/errors.ts";
import { limits, minuteMs, secondMs } from "../base/limits.ts";
import {
  type Reference,
  referenceIn,
  signingKeyIn,
  type Webhook,
  webhookProblems,
} from "../config/webhooks.ts";
import type { Clock } from "../ports/effects.ts";

/** What delivery needs from the place where the service runs. */
export interface WebhookHost {
  /** The service's own address, at which it serves the viewer. */
  url: string;
  /** Only the local server may post to loopback over plain HTTP. */
  allowsHttp: boolean;
  /** The value that a reference stands for, if it has one. */
  lookUp(reference: Reference): Promise<string | undefined>;
}

/** A setting's value, checked. The error names the setting and never its value. */
export async function resolveSetting(
  host: Pick<WebhookHost, "allowsHttp" | "lookUp">,
  place: number,
  name: "url" | "secret",
  setting: string,
): Promise<string> {
  const reference = referenceIn(setting);
  const value = (reference ? await host.lookUp(reference) : setting)?.trim();
  const plain = name === "url" && !host.allowsHttp && !/^https:/i.test(value ?? "");
  const problem = value && (plain ? "must be an https URL" : webhookProblems[name](value));
  if (value && !problem) return value;
  const message = `webhooks.${place}.${name}: ${reference ? setting : "it"} ${problem || "is not set"}.`;
  throw new TrajectoryError("invalid", "invalid_config", message);
}

/** How long a looked-up value is used, and so how soon a changed one takes effect. */
const settingsMs = 5 * minuteMs;
/** After a timeout the endpoint is left alone for this long, so that it cannot hold up the other webhooks. */
const restMs = minuteMs;

/** One webhook's receiver. */
export class Endpoint {
  /** Names it in tasks and rows. Unlike its place in the config, this survives a change to the other webhooks. */
  readonly id: string;
  #settings: { url: string; key: Buffer | undefined; until: number } | undefined;
  #restsUntil = 0;

  constructor(
    readonly webhook: Webhook,
    /** Its index in the config's list, by which logs name it. */
    readonly place: number,
    private readonly host: WebhookHost,
    private readonly clock: Clock,
  ) {
    this.id = hash("sha256", webhook.url).slice(0, 16);
  }

  /** Posts a message, signed as Standard Webhooks specifies. Returns why that failed, in words fit for a log. */
  async post(messageId: string, body: string): Promise<string | undefined> {
    if (this.clock.now() < this.#restsUntil) return "not tried, after a recent timeout";
    try {
      const { url, key } = await this.#resolve();
      const timestamp = String(Math.floor(this.clock.now() / secondMs));
      const signed = key && createHmac("sha256", key).update(`${messageId}.${timestamp}.${body}`);
      const response = await fetch(url, {
        method: "POST",
        headers: {
          "content-type": "application/json",
          "webhook-id": messageId,
          "webhook-timestamp": timestamp,
          ...(signed && { "webhook-signature": `v1,${signed.digest("base64")}` }),
        },
        body,
        redirect: "manual",
        signal: AbortSignal.timeout(limits.webhookMsMax),
      });
      await response.body?.cancel();
      if (response.ok) return undefined;
      // The URL or the secret may have been replaced.
      this.#settings = undefined;
      return `status ${response.status}`;
    } catch (error) {
      this.#settings = undefined;
      if (error instanceof TrajectoryError) return error.message;
      // A network error's message names the host, so only its code is passed on.
      const { name, cause } = error as Error & { cause?: { code?: string } };
      if (name === "TimeoutError") this.#restsUntil = this.clock.now() + restMs;
      return cause?.code ?? name;
    }
  }

  async #resolve(): Promise<{ url: string; key: Buffer | undefined }> {
    const { host, place, webhook } = this;
    if (this.#settings && this.clock.now() < this.#settings.until) return this.#settings;
    const url = await resolveSetting(host, place, "url", webhook.url);
    const secret = webhook.secret && (await resolveSetting(host, place, "secret", webhook.secret));
    const key = secret ? signingKeyIn(secret) : undefined;
    this.#settings = { url, key, until: this.clock.now() + settingsMs };
    return this.#settings;
  }
}
