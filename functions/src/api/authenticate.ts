import { isKind, TrajectoryError } from "@trajectory/core";
import { keyPrefix, unauthenticated } from "@trajectory/core/access";
import { type Caller, localCaller } from "@trajectory/core/auth";
import type { Runtime } from "@trajectory/core/runtime";
import { createOidc } from "./oidc.ts";
import type { AppOptions } from "./options.ts";

/** With `fresh`, a key is read from its table even if it is cached, so that a revocation shows at once. */
export type Authenticate = (request: Request, options?: { fresh: boolean }) => Promise<Caller>;

export function createAuthenticator(
  runtime: Pick<Runtime, "backends" | "config" | "keys">,
  { auth }: AppOptions,
): Authenticate {
  if (!auth) return async () => localCaller;
  const oidc = createOidc(runtime);
  return async (request, options) => {
    try {
      const token = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization")?.trim() ?? "")?.[1];
      if (!token)
        throw unauthenticated(
          "Send a key as `Authorization: Bearer KEY`. The command and the SDKs read it from TRAJECTORY_KEY.",
        );
      const signedIn = token.startsWith(keyPrefix) ? undefined : await oidc.authenticate(token);
      return signedIn ?? (await runtime.keys.authenticate(token, options));
    } catch (error) {
      if (!isKind(error, "unauthenticated", "forbidden")) throw error;
      throw new TrajectoryError(error.kind, error.code, error.message, { ...error.extra, ...oidc.challenge });
    }
  };
}
