import type { Caller } from "../../../packages/core/src/auth/caller.ts";
import type { Runtime } from "../../../packages/core/src/runtime.ts";

export interface Oidc {
  /** The caller that a bearer token proves. Undefined if the token is no JWT, or no issuer is configured. */
  authenticate(token: string): Promise<Caller | undefined>;
  /** Further members of every 401 problem. */
  challenge: Record<string, unknown>;
}

export function createOidc(_runtime: Runtime): Oidc {
  return { authenticate: async () => undefined, challenge: {} };
}
