import type { Caller } from "@trajectory/core/auth";
import { signInOf } from "@trajectory/core/config";
import type { Runtime } from "@trajectory/core/runtime";
import type { VerifyToken } from "./oidc-tokens.ts";

export interface Oidc {
  /** The caller that a bearer token proves. Undefined if the token is no JWT, or no issuer is configured. */
  authenticate(token: string): Promise<Caller | undefined>;
  /** Further members of every problem that refuses a credential. */
  challenge: Record<string, unknown>;
}

export function createOidc({ config: { auth }, backends }: Pick<Runtime, "backends" | "config">): Oidc {
  let verifier: Promise<VerifyToken> | undefined;
  return {
    async authenticate(token) {
      if (auth.oidc.length === 0 || !/^[\w-]+\.[\w-]+\.[\w-]*$/.test(token)) return undefined;
      // A team that uses only keys never pays for loading the JOSE library.
      verifier ??= import("./oidc-tokens.ts").then(({ createVerifier }) =>
        createVerifier(auth.oidc, backends.clock),
      );
      return (await verifier)(token);
    },
    challenge: { signIn: signInOf(auth) },
  };
}
