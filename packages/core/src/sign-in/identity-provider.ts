/** Talking to an OpenID Connect provider: discovery for the server, and what signing in shares between clients. */
import { decodeJwt, type JWTPayload } from "jose";
import * as oauth from "oauth4webapi";
import { isSecureUrl, issuerTimeoutMs, issuerUnavailable } from "../auth/issuer.ts";

/** How requests reach the provider. */
export interface ProviderAccess {
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  timeoutMs?: number;
}

/** What a client needs in order to get tokens. It is stored with a sign-in, so refreshing needs no discovery. */
export interface TokenSource {
  issuer: string;
  tokenEndpoint: string;
  clientId: string;
  publishedSecret?: string;
  /** The scope to send with a refresh, for a provider that needs it. */
  refreshScope?: string;
}

type Endpoint = "jwks_uri" | "authorization_endpoint" | "device_authorization_endpoint" | "token_endpoint";

/** The options of one oauth4webapi request to `url`. Plain HTTP is allowed on loopback only. */
export function providerRequestOptions(url: string, access: ProviderAccess = {}) {
  return {
    signal: AbortSignal.timeout(access.timeoutMs ?? issuerTimeoutMs),
    [oauth.allowInsecureRequests]: isSecureUrl(url),
    [oauth.customFetch]: access.fetch,
  };
}

/** An issuer's discovery document, which must list the named endpoints. */
export async function discover<Name extends Endpoint>(
  issuer: string,
  names: Name[],
  access?: ProviderAccess,
): Promise<oauth.AuthorizationServer & Record<Name, string>> {
  try {
    const url = new URL(issuer);
    const response = await oauth.discoveryRequest(url, providerRequestOptions(issuer, access));
    if (!response.ok) throw new Error(`its discovery document answered ${response.status}`);
    const document = await oauth.processDiscoveryResponse(url, response);
    // The library compares the two as URLs, but a token's `iss` has to match letter for letter.
    if (document.issuer !== issuer) throw new Error(`it calls itself ${document.issuer}`);
    const missing = names.find((name) => !isSecureUrl(document[name] ?? ""));
    if (missing) throw new Error(`it lists no ${missing} with https`);
    return document as oauth.AuthorizationServer & Record<Name, string>;
  } catch (error) {
    throw issuerUnavailable(issuer, error);
  }
}

const idTokenAlgorithms = "RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519 HS256";

/**
 * The provider and the public client, as oauth4webapi takes them. A client only passes its token on, and the
 * server judges the algorithm and the expiry. So any algorithm is let through here, and so is a wrong local clock.
 */
export function oauthParties(
  source: TokenSource,
): [oauth.AuthorizationServer, oauth.Client, oauth.ClientAuth] {
  return [
    {
      issuer: source.issuer,
      token_endpoint: source.tokenEndpoint,
      id_token_signing_alg_values_supported: idTokenAlgorithms.split(" "),
    },
    { client_id: source.clientId, [oauth.clockTolerance]: Number.MAX_SAFE_INTEGER },
    source.publishedSecret ? oauth.ClientSecretPost(source.publishedSecret) : oauth.None(),
  ];
}

export async function refreshTokens(
  source: TokenSource,
  refreshToken: string,
  access?: ProviderAccess,
): Promise<oauth.TokenEndpointResponse> {
  const [server, client, authentication] = oauthParties(source);
  const options = {
    ...providerRequestOptions(source.tokenEndpoint, access),
    additionalParameters: source.refreshScope ? { scope: source.refreshScope } : undefined,
  };
  const response = await oauth.refreshTokenGrantRequest(
    server,
    client,
    authentication,
    refreshToken,
    options,
  );
  return oauth.processRefreshTokenResponse(server, client, response);
}

/** Revokes a refresh token (RFC 7009). Returns why it may still work, if it may. */
export async function revokeRefreshToken(
  source: TokenSource,
  refreshToken: string,
  access?: ProviderAccess,
): Promise<string | undefined> {
  try {
    const server = await discover(source.issuer, [], access);
    if (!server.revocation_endpoint) return "the identity provider offers no way to revoke it";
    const [, client, authentication] = oauthParties(source);
    const options = {
      ...providerRequestOptions(server.revocation_endpoint, access),
      additionalParameters: { token_type_hint: "refresh_token" },
    };
    await oauth.processRevocationResponse(
      await oauth.revocationRequest(server, client, authentication, refreshToken, options),
    );
    return undefined;
  } catch (error) {
    const refusal = providerRefusal(error);
    return refusal
      ? `the identity provider refused to revoke it (${refusal.reason})`
      : "the identity provider did not confirm that it is revoked";
  }
}

/** The OAuth errors by which a provider says that it cannot answer now. */
const outages = ["server_error", "temporarily_unavailable"];

/** Why a refresh token will never work again. Undefined if the same refresh may succeed later. */
export function endOfSignIn(error: unknown): string | undefined {
  const refusal = providerRefusal(error);
  const throttled = error instanceof oauth.ResponseBodyError && error.status === 429;
  return refusal && !throttled && !outages.includes(refusal.code) ? refusal.reason : undefined;
}

/** The provider's OAuth error code and its reason. Undefined for any other fault, such as an outage. */
export function providerRefusal(error: unknown): { code: string; reason: string } | undefined {
  if (error instanceof oauth.ResponseBodyError || error instanceof oauth.AuthorizationResponseError) {
    return { code: error.error, reason: error.error_description ?? error.error };
  }
  if (!(error instanceof oauth.WWWAuthenticateChallengeError)) return undefined;
  const { error: code = "invalid_client", error_description: reason = code } =
    error.cause[0]?.parameters ?? {};
  return { code, reason };
}

/** A token's claims, unverified. A token that is no JWT has none. */
export function claimsOf(token: string): JWTPayload {
  try {
    return decodeJwt(token);
  } catch {
    return {};
  }
}
