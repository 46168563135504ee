/** Sign-in as a public OpenID Connect client: the authorization code flow with PKCE (RFC 7636). */
import { secondMs } from "@trajectory/core";
import type { SignIn } from "@trajectory/core/config";
import {
  claimsOf,
  discover,
  oauthParties,
  type ProviderAccess,
  providerRefusal,
  providerRequestOptions,
  refreshTokens,
} from "@trajectory/core/sign-in";
import * as oauth from "oauth4webapi";
import { pageUrl } from "../commands.ts";
import { type Credential, keepCredential, type Provider, type Renewal } from "./credential.ts";

/** A sign-in that has begun. It waits in sessionStorage while the browser is at the provider. */
interface Attempt {
  provider: Required<Provider>;
  state: string;
  verifier: string;
  remembered: boolean;
  /** The fragment of the page that was asked for, to which the person is brought back. */
  hash: string;
}

const attemptKey = "trajectory.sign-in";

const access: ProviderAccess = {
  timeoutMs: 30 * secondMs,
  // A browser does not tell a page why a request failed, so the message names the usual causes.
  fetch: (url, init) =>
    fetch(url, init).catch(() => {
      throw new Error(
        `${new URL(url).origin} cannot be reached. It must allow this page's origin, and be the issuer's origin or among its other_origins.`,
      );
    }),
};

export async function leaveToSignIn(
  { issuer, clientId, scopes, audience, token }: SignIn,
  remembered: boolean,
): Promise<void> {
  const discovered = await discover(issuer, ["authorization_endpoint", "token_endpoint"], access);
  const attempt: Attempt = {
    provider: { issuer, tokenEndpoint: discovered.token_endpoint, clientId, token },
    state: oauth.generateRandomState(),
    verifier: oauth.generateRandomCodeVerifier(),
    remembered,
    hash: location.hash,
  };
  const url = new URL(discovered.authorization_endpoint);
  const query = {
    response_type: "code",
    client_id: clientId,
    redirect_uri: pageUrl(),
    scope: scopes.join(" "),
    state: attempt.state,
    code_challenge: await oauth.calculatePKCECodeChallenge(attempt.verifier),
    code_challenge_method: "S256",
    ...(audience && { audience }),
  };
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  sessionStorage.setItem(attemptKey, JSON.stringify(attempt));
  location.assign(url);
}

/** Finishes a sign-in, if this page is the provider's answer to one that it began. */
export async function returnFromSignIn(): Promise<void> {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return;
  const attempt = JSON.parse(sessionStorage.getItem(attemptKey) ?? "null") as Attempt | null;
  sessionStorage.removeItem(attemptKey);
  history.replaceState(null, "", pageUrl() + (attempt?.hash ?? ""));
  dispatchEvent(new Event("hashchange"));
  if (attempt?.state !== answer.get("state"))
    throw new Error("That sign-in did not begin in this tab. Sign in again.");
  const tokens = await exchangeCode(attempt, answer).catch((error) => {
    const refusal = providerRefusal(error);
    throw refusal ? new Error(`The identity provider refused: ${refusal.reason}`) : error;
  });
  keepCredential(credentialOf(attempt.provider, tokens, attempt.remembered));
}

async function exchangeCode(
  { provider, state, verifier }: Attempt,
  answer: URLSearchParams,
): Promise<oauth.TokenEndpointResponse> {
  const [server, client] = oauthParties(provider);
  const response = await oauth.authorizationCodeGrantRequest(
    server,
    client,
    oauth.None(),
    oauth.validateAuthResponse(server, client, answer, state),
    pageUrl(),
    verifier,
    providerRequestOptions(provider.tokenEndpoint, access),
  );
  return oauth.processAuthorizationCodeResponse(server, client, response);
}

export async function refreshCredential(
  { bearer, remembered }: Credential,
  { provider, refreshToken }: Renewal,
): Promise<Credential> {
  const source = { ...provider, issuer: provider.issuer ?? claimsOf(bearer).iss ?? "" };
  const tokens = await refreshTokens(source, refreshToken, access);
  return credentialOf(source, { refresh_token: refreshToken, ...tokens }, remembered);
}

function credentialOf(
  provider: Provider,
  tokens: oauth.TokenEndpointResponse,
  remembered: boolean,
): Credential {
  const { [provider.token]: bearer, refresh_token: refreshToken } = tokens;
  if (!bearer)
    throw new Error(`The identity provider sent no ${provider.token}. Check the scopes in the config.`);
  // The expiry is read from the token itself, because `expires_in` is about the access token only.
  const { exp } = claimsOf(bearer);
  const renewal = refreshToken && exp ? { provider, refreshToken, expiresAt: exp * secondMs } : undefined;
  return { bearer, remembered, renewal };
}
