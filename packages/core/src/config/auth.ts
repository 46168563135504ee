import * as z from "zod";
import { roles } from "../auth/caller.ts";
import { isSecureUrl } from "../auth/issuer.ts";
import { nameSchema } from "../events/event-schema.ts";
import { oneOrMore } from "./one-or-more.ts";

/** With a symmetric algorithm, whoever could check a token could also make one. */
const algorithms = [
  "RS256",
  "RS384",
  "RS512",
  "PS256",
  "PS384",
  "PS512",
  "ES256",
  "ES384",
  "ES512",
  "EdDSA",
  "Ed25519",
] as const;

const secureUrl = z.string().refine(isSecureUrl, "must be an https URL");

/** YAML reads an unquoted id as a number, and a token may hold it as text. */
const claimValue = z
  .union(
    [z.string().min(1), z.int(), z.boolean()],
    "must have a value to match: text, a whole number, true or false",
  )
  .transform(String);

const ruleSchema = z.strictObject({
  /** Each claim must have one of its values. */
  claims: z.record(z.string(), oneOrMore(claimValue)).refine((claims) => Object.keys(claims).length > 0, {
    error: 'must name a claim; to match everyone whom the issuer knows, write sub: "*"',
  }),
  role: z.enum(roles),
  projects: z.array(nameSchema).default([]),
  /** A claim whose values are further projects. */
  projects_claim: z.string().min(1).optional(),
});

const githubIssuer = /^https:\/\/token\.actions\.githubusercontent\.com\/?$/;

/** What a value must start with to tie a rule to one owner on GitHub. */
const githubOwnerClaims: Record<string, RegExp> = {
  repository: /^[^*/]+\//,
  repository_id: /^\d+$/,
  repository_owner: /^[^*]+$/,
  repository_owner_id: /^\d+$/,
  sub: /^repo:[^*/]+\//,
};

const namesGithubOwner = ({ claims }: Rule): boolean =>
  Object.entries(githubOwnerClaims).some(([name, start]) =>
    claims[name]?.every((value) => start.test(value)),
  );

const issuerSchema = z
  .strictObject({
    /** Exactly as its tokens' `iss` has it. */
    issuer: secureUrl,
    audience: oneOrMore(z.string().min(1)),
    algorithms: z
      .array(z.enum(algorithms))
      .min(1)
      .default([...algorithms]),
    /** A public client. With one, people can sign in through this issuer. */
    client_id: z.string().min(1).optional(),
    /** For a provider that demands a secret even of a public client. Anyone who reaches the server can read it. */
    published_secret: z.string().min(1).optional(),
    scopes: z.array(z.string().min(1)).default(["openid", "profile", "email", "offline_access"]),
    /** Which of the issuer's tokens a client sends as its credential. */
    token: z.enum(["id_token", "access_token"]).default("id_token"),
    /** Where the issuer's token endpoint is, if not at its own origin. The viewer may connect to these. */
    other_origins: z.array(secureUrl).default([]),
    /** Whom a person with no role should ask. */
    contact: nameSchema.optional(),
    rules: z.array(ruleSchema).min(1),
  })
  .refine(({ issuer, rules }) => !githubIssuer.test(issuer) || rules.every(namesGithubOwner), {
    path: ["rules"],
    error:
      "any repository on GitHub can get a token from this issuer, so each rule must name yours: give it a repository_owner_id, repository_owner or repository claim",
  })
  .refine(
    ({ client_id, token, audience }) => !client_id || token !== "id_token" || audience.includes(client_id),
    {
      path: ["audience"],
      error: "must include client_id, which is the audience of an ID token",
    },
  );

export const authSchema = z.strictObject({
  oidc: z
    .array(issuerSchema)
    .refine((issuers) => new Set(issuers.map(({ issuer }) => issuer)).size === issuers.length, {
      error: "lists an issuer twice; give one entry several audiences and rules",
    })
    .default([]),
});

export type AuthConfig = z.output<typeof authSchema>;
export type IssuerConfig = z.output<typeof issuerSchema>;
export type Rule = z.output<typeof ruleSchema>;
