/** Talking to an OpenID Connect provider: discovery for the server, and what signing in shares between clients. */
import { decodeJwt } from "jose";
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
export function oauthParties(source: TokenSource): [oauth.AuthorizationServer, oauth.Client] {
  return [
    {
      issuer: source.issuer,
      token_endpoint: source.tokenEndpoint,
      id_token_signing_alg_values_supported: idTokenAlgorithms.split(" "),
    },
    { client_id: source.clientId, [oauth.clockTolerance]: Number.MAX_SAFE_INTEGER },
  ];
}

export async function refreshTokens(
  source: TokenSource,
  refreshToken: string,
  access?: ProviderAccess,
): Promise<oauth.TokenEndpointResponse> {
  const [server, client] = oauthParties(source);
  const options = providerRequestOptions(source.tokenEndpoint, access);
  const response = await oauth.refreshTokenGrantRequest(server, client, oauth.None(), refreshToken, options);
  return oauth.processRefreshTokenResponse(server, client, response);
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
export function claimsOf(token: string): { iss?: string; iat?: number; exp?: number } {
  try {
    return decodeJwt(token);
  } catch {
    return {};
  }
}
