/** The schema of dsh.config.yaml, and its reader. */

export type { SignIn } from "../auth/issuer.ts";
export type { AuthConfig, IssuerConfig } from "./auth.ts";
export { type Config, type ConfigInput, configSchema, resolveConfig } from "./config.ts";
export { readConfigFile } from "./file.ts";
export type { GuardRule } from "./rules.ts";
export { signInOf, signInOrigins } from "./sign-in.ts";
export { type Reference, referenceIn, type Webhook } from "./webhooks.ts";
