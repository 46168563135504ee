/** The page's side of OpenID Connect: leaving for the provider, coming back, renewing and revoking. */
import { hourMs, secondMs } from "@trajectory/core";
import type { SignIn } from "@trajectory/core/config";
import {
  beginCodeFlow,
  type CodeRequest,
  claimsOf,
  finishCodeFlow,
  type ProviderAccess,
  providerRefusal,
  refreshTokens,
  revokeRefreshToken,
  type TokenSource,
} from "@trajectory/core/sign-in";
import type { TokenEndpointResponse } from "oauth4webapi";
import { pageUrl } from "../commands.ts";
import { type Credential, type Provider, type Renewal, signInWith } from "./credential.ts";

/**
 * A sign-in that has begun. It waits in localStorage under its state, because a phone that passes through an
 * authenticator app may come back in a new tab.
 */
interface Attempt extends CodeRequest, Pick<SignIn, "token"> {
  begunAt: number;
  remembered: boolean;
  /** The fragment of the page that was asked for, to which the person is brought back. */
  hash: string;
}

const attemptPrefix = "trajectory.sign-in.";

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

const readAttempt = (key: string): Attempt | null => JSON.parse(localStorage.getItem(key) ?? "null");

function forgetAbandonedAttempts(): void {
  for (const key of Object.keys(localStorage).filter((name) => name.startsWith(attemptPrefix))) {
    if (Date.now() - (readAttempt(key)?.begunAt ?? 0) > hourMs) localStorage.removeItem(key);
  }
}

/** With `switching`, the provider asks who is signing in even if it remembers someone. */
export async function leaveToSignIn(
  signIn: SignIn,
  { remembered, switching }: { remembered: boolean; switching: boolean },
): Promise<void> {
  const { url, request } = await beginCodeFlow(signIn, { redirectUri: pageUrl(), switching }, access);
  const attempt: Attempt = {
    ...request,
    token: signIn.token,
    begunAt: Date.now(),
    remembered,
    hash: location.hash,
  };
  localStorage.setItem(attemptPrefix + request.state, JSON.stringify(attempt));
  location.assign(url);
}

/** Finishes a sign-in, if this page is the provider's answer to one that this browser began. */
export async function returnFromSignIn(): Promise<void> {
  forgetAbandonedAttempts();
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return;
  const key = attemptPrefix + answer.get("state");
  const attempt = readAttempt(key);
  localStorage.removeItem(key);
  history.replaceState(null, "", pageUrl() + (attempt?.hash ?? ""));
  dispatchEvent(new Event("hashchange"));
  if (!attempt) throw new Error("That sign-in did not begin in this browser, or is over. Sign in again.");
  const tokens = await finishCodeFlow(attempt, answer, access).catch((error) => {
    const refusal = providerRefusal(error);
    throw refusal ? new Error(`The identity provider refused: ${refusal.reason}`) : error;
  });
  const { source, token, remembered } = attempt;
  signInWith({ remembered, ...bearerOf({ ...source, token }, tokens) });
}

function sourceOf({ bearer }: Credential, { provider }: Renewal): TokenSource & Provider {
  return { ...provider, issuer: provider.issuer ?? claimsOf(bearer).iss ?? "" };
}

export async function refreshCredential(current: Credential, renewal: Renewal): Promise<Credential> {
  const source = sourceOf(current, renewal);
  const tokens = await refreshTokens(source, renewal.refreshToken, access);
  return { ...current, ...bearerOf(source, { refresh_token: renewal.refreshToken, ...tokens }) };
}

/** Returns why the credential's refresh token may still work, if it may. */
export async function revokeCredential(ended: Credential): Promise<string | undefined> {
  const { renewal } = ended;
  return renewal && revokeRefreshToken(sourceOf(ended, renewal), renewal.refreshToken, access);
}

function bearerOf(provider: Provider, tokens: TokenEndpointResponse): Pick<Credential, "bearer" | "renewal"> {
  const { [provider.token]: bearer, refresh_token: refreshToken } = tokens;
  if (!bearer)
    throw new Error(`The identity provider sent no ${provider.token}. Check the scopes in the config.`);
  // The expiry is read from the token itself, because `expires_in` is about the access token only.
  const { exp } = claimsOf(bearer);
  const renewal = refreshToken && exp ? { provider, refreshToken, expiresAt: exp * secondMs } : undefined;
  return { bearer, renewal };
}
