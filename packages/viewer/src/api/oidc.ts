/** Sign-in as a public OpenID Connect client: the authorization code flow with PKCE (RFC 7636). */

import { asString, type JsonObject, secondMs } from "@trajectory/core";
import type { SignIn } from "@trajectory/core/config";
import { pageUrl } from "../commands.ts";
import { viewerLimits } from "../limits.ts";
import { type Credential, keepCredential, type Provider } from "./credential.ts";

/** What has to outlast the visit to the provider. */
interface Attempt {
  provider: Provider;
  state: string;
  verifier: string;
  remembered: boolean;
  /** The page that was asked for. */
  hash: string;
}

const attemptKey = "trajectory.sign-in";

function base64url(bytes: Uint8Array): string {
  return btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
}

const secret = (): string => base64url(crypto.getRandomValues(new Uint8Array(32)));

async function askProvider(url: string, form?: Record<string, string>): Promise<JsonObject> {
  const signal = AbortSignal.timeout(viewerLimits.providerMsMax);
  const request = form && { method: "POST", body: new URLSearchParams(form) };
  const response = await fetch(url, { ...request, signal }).catch(() => {
    const { origin } = new URL(url);
    throw new Error(
      `${origin} cannot be reached. It must allow this page's origin, and be the issuer's origin or among its other_origins.`,
    );
  });
  const answer = (await response.json().catch(() => ({}))) as JsonObject;
  if (response.ok) return answer;
  throw new Error(
    `The identity provider refused: ${answer.error_description ?? answer.error ?? response.status}`,
  );
}

export async function leaveToSignIn(
  { issuer, clientId, scopes, audience, token }: SignIn,
  remembered: boolean,
): Promise<void> {
  const discovered = await askProvider(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`);
  const provider = { tokenEndpoint: String(discovered.token_endpoint), clientId, token };
  const attempt: Attempt = { provider, state: secret(), verifier: secret(), remembered, hash: location.hash };
  const challenge = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(attempt.verifier));
  const url = new URL(String(discovered.authorization_endpoint));
  const query = {
    response_type: "code",
    client_id: clientId,
    redirect_uri: pageUrl(),
    scope: scopes.join(" "),
    state: attempt.state,
    code_challenge: base64url(new Uint8Array(challenge)),
    code_challenge_method: "S256",
    ...(audience && { audience }),
  };
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  sessionStorage.setItem(attemptKey, JSON.stringify(attempt));
  location.assign(url);
}

export async function redeem(
  provider: Provider,
  grant: Record<string, string>,
  remembered: boolean,
): Promise<Credential> {
  const tokens = await askProvider(provider.tokenEndpoint, { ...grant, client_id: provider.clientId });
  const bearer = asString(tokens[provider.token]);
  if (!bearer)
    throw new Error(`The identity provider sent no ${provider.token}. Check the scopes in the config.`);
  const refreshToken = asString(tokens.refresh_token) ?? grant.refresh_token;
  // `expires_in` is about the access token; an ID token may end sooner.
  const claims = (bearer.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/");
  const expiresAt = Number((JSON.parse(atob(claims) || "{}") as JsonObject).exp) * secondMs;
  return { bearer, remembered, renewal: refreshToken ? { provider, refreshToken, expiresAt } : undefined };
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
  const code = answer.get("code");
  if (!code)
    throw new Error(
      `The identity provider refused: ${answer.get("error_description") ?? answer.get("error")}`,
    );
  const grant = {
    grant_type: "authorization_code",
    code,
    code_verifier: attempt.verifier,
    redirect_uri: pageUrl(),
  };
  keepCredential(await redeem(attempt.provider, grant, attempt.remembered));
}
