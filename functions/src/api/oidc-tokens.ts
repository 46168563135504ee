import { messageOf, TrajectoryError, truncate } from "@trajectory/core";
import { callerOf, unauthenticated } from "@trajectory/core/access";
import type { Caller } from "@trajectory/core/auth";
import { issuerTimeoutMs, issuerUnavailable } from "@trajectory/core/auth";
import type { IssuerConfig } from "@trajectory/core/config";
import type { Clock } from "@trajectory/core/ports";
import { discover } from "@trajectory/core/sign-in";
import { createRemoteJWKSet, decodeJwt, errors, type JWTVerifyGetKey, jwtVerify } from "jose";

export type VerifyToken = (token: string) => Promise<Caller>;

const clockSkewSeconds = 30;

export function createVerifier(issuers: readonly IssuerConfig[], clock: Clock): VerifyToken {
  const trusted = new Map(issuers.map((config) => [config.issuer, { config, keys: keysOf(config.issuer) }]));
  return async (token) => {
    try {
      // The unverified claim only chooses among the configured issuers. No URL is ever taken from a token.
      const found = trusted.get(decodeJwt(token).iss ?? "");
      if (!found) throw new Error("its issuer is not one of those under auth.oidc");
      const { issuer, audience, algorithms } = found.config;
      const { payload } = await jwtVerify(token, found.keys, {
        issuer,
        audience,
        algorithms,
        requiredClaims: ["exp", "sub"],
        clockTolerance: clockSkewSeconds,
        currentDate: new Date(clock.now()),
      });
      return callerOf(found.config, payload);
    } catch (error) {
      if (error instanceof TrajectoryError) throw error;
      throw unauthenticated(
        `The token was refused: ${reasonOf(error)}. Sign in again with \`trajectory login\`.`,
      );
    }
  };
}

function reasonOf(error: unknown): string {
  if (error instanceof errors.JWTExpired) return "it has expired";
  if (error instanceof errors.JOSEAlgNotAllowed) return "its algorithm is not allowed";
  if (error instanceof errors.JWTClaimValidationFailed && error.claim === "aud") {
    return "its audience is not one that auth.oidc lists for its issuer";
  }
  return truncate(messageOf(error), 200);
}

/** An issuer that cannot be reached says nothing about a token, so that is a fault and not a refusal. */
function keysOf(issuer: string): JWTVerifyGetKey {
  let keys: Promise<JWTVerifyGetKey> | undefined;
  return async (header, token) => {
    keys ??= discover(issuer, ["jwks_uri"]).then(
      ({ jwks_uri }) => createRemoteJWKSet(new URL(jwks_uri), { timeoutDuration: issuerTimeoutMs }),
      (error: unknown) => {
        keys = undefined;
        throw error;
      },
    );
    const find = await keys;
    try {
      return await find(header, token);
    } catch (error) {
      const unknownKey =
        error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys;
      throw unknownKey ? error : issuerUnavailable(issuer, error);
    }
  };
}
