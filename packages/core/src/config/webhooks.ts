import * as z from "zod";
import { isSecureUrl } from "../auth/issuer.ts";
import { isObject } from "../base/json/value.ts";
import { oneOrMore } from "./one-or-more.ts";

const webhookTopics = ["approval.requested", "approval.resolved", "rule.matched", "error.occurred"] as const;

export type WebhookTopic = (typeof webhookTopics)[number];

/** Where a webhook's `url` or `secret` is kept, if not in the config itself. */
export interface Reference {
  store: "env" | "ssm";
  name: string;
}

export function referenceIn(setting: string): Reference | undefined {
  const [, store, name = ""] = /^(env|ssm):(.*)$/s.exec(setting) ?? [];
  return store === "env" || store === "ssm" ? { store, name } : undefined;
}

/** A parameter's name goes into an IAM policy, so it may hold no wildcard. */
const referenceNames = {
  env: { pattern: /^[A-Za-z_]\w*$/, problem: "must name a variable, as in env:HOOK_SECRET" },
  ssm: { pattern: /^(\/[\w.-]+)+$/, problem: "must name a parameter, as in ssm:/trajectory/hook-secret" },
};

const keyBytesMin = 16;

/** The key that a secret holds. */
export const signingKeyIn = (secret: string): Buffer => Buffer.from(secret.slice("whsec_".length), "base64");

/** What is wrong with a setting's value, whether the config states it or refers to it. No answer quotes the value. */
export const webhookProblems = {
  url(value: string): string | undefined {
    if (!isSecureUrl(value)) return "must be an https URL, or on the local server an http URL on loopback";
    const { username, password } = new URL(value);
    return username || password ? "must hold no user name or password" : undefined;
  },
  secret(value: string): string | undefined {
    return /^whsec_[A-Za-z0-9+/]+={0,2}$/.test(value) && signingKeyIn(value).length >= keyBytesMin
      ? undefined
      : `must be whsec_ and at least ${keyBytesMin} random bytes in base64, as from \`openssl rand -base64 32\``;
  },
};

const setting = (name: keyof typeof webhookProblems) =>
  z
    .string()
    .trim()
    .superRefine((text, context) => {
      const reference = referenceIn(text);
      const names = reference && referenceNames[reference.store];
      const message = names
        ? !names.pattern.test(reference.name) && names.problem
        : webhookProblems[name](text);
      if (message) context.addIssue({ code: "custom", message });
    });

const webhookSchema = z
  .strictObject({
    url: setting("url"),
    secret: setting("secret").optional(),
    on: oneOrMore(z.enum(webhookTopics)).default(["approval.requested", "rule.matched"]),
    format: z.enum(["json", "slack"]).default("json"),
    /** Where people reach the viewer, if not at the service's own address, as behind a proxy. */
    viewer_url: z.url({ protocol: /^https?$/ }).optional(),
  })
  .refine(({ format, secret }) => format !== "json" || secret !== undefined, {
    path: ["secret"],
    error: "is needed to sign the json format",
  });

export type Webhook = z.output<typeof webhookSchema>;

/** YAML 1.1 reads the key `on` as `true`, and tools that follow it write the file back so. */
function withOnKey(webhook: z.input<typeof webhookSchema>): unknown {
  const written: unknown = webhook;
  if (!isObject(written)) return written;
  const { true: misread, on = misread, ...others } = written;
  return { ...others, on };
}

export const webhooksSchema = z
  .array(z.preprocess(withOnKey, webhookSchema))
  .max(20)
  .refine((webhooks) => new Set(webhooks.map(({ url }) => url)).size === webhooks.length, {
    error: "lists a url twice; give one entry several topics in `on`",
  });
