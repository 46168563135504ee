/** The command's side of OAuth: the device flow (RFC 8628) and refreshing. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, secondMs, TrajectoryError } from "@trajectory/core";
import { issuerUnavailable } from "@trajectory/core/auth";
import type { SignIn } from "@trajectory/core/config";
import {
  claimsOf,
  discover,
  oauthParties,
  providerRefusal,
  providerRequestOptions,
  refreshTokens,
} from "@trajectory/core/sign-in";
import * as oauth from "oauth4webapi";
import type { Login } from "./store.ts";

export interface Prompt {
  url: string;
  code: string;
}

// Both values are from RFC 8628, sections 3.2 and 3.5.
const pollSecondsDefault = 5;
const slowDownSeconds = 5;

function loginFailed(message: string): TrajectoryError {
  return new TrajectoryError("unauthenticated", "login_failed", message);
}

export async function signInByDevice(signIn: SignIn, show: (prompt: Prompt) => void): Promise<Login> {
  const { issuer } = signIn;
  const discovered = await discover(issuer, ["device_authorization_endpoint", "token_endpoint"]);
  const tokenEndpoint = discovered.token_endpoint;
  const [server, client] = oauthParties({ ...signIn, tokenEndpoint });
  const grant = await requestDeviceCode(signIn, discovered, client);
  show({ url: grant.verification_uri_complete ?? grant.verification_uri, code: grant.user_code });

  const deadline = Date.now() + grant.expires_in * secondMs;
  for (let seconds = grant.interval ?? pollSecondsDefault; Date.now() < deadline; ) {
    await sleep(seconds * secondMs);
    const options = providerRequestOptions(tokenEndpoint);
    const response = await oauth
      .deviceCodeGrantRequest(server, client, oauth.None(), grant.device_code, options)
      .catch(() => undefined);
    if (response?.ok) {
      const tokens = await oauth.processDeviceCodeResponse(server, client, response).catch((error) => {
        throw loginFailed(`${issuer} gave tokens that cannot be used (${messageOf(error)}).`);
      });
      return loginOf({ signIn, tokenEndpoint }, tokens);
    }
    const refusal =
      response &&
      (await oauth
        .processDeviceCodeResponse(server, client, response)
        .then(() => undefined, providerRefusal));
    // A poll that was lost, or that met an outage, is no reason to make the person start again.
    if (!refusal || refusal.code === "slow_down") seconds += slowDownSeconds;
    else if (refusal.code === "expired_token") break;
    else if (refusal.code !== "authorization_pending")
      throw loginFailed(`${issuer} refused the sign-in (${refusal.reason}).`);
  }
  throw loginFailed("The code expired before it was confirmed. Run `trajectory login` again.");
}

async function requestDeviceCode(
  { issuer, scopes, audience }: SignIn,
  server: oauth.AuthorizationServer & { device_authorization_endpoint: string },
  client: oauth.Client,
): Promise<oauth.DeviceAuthorizationResponse> {
  const parameters = { scope: scopes.join(" "), ...(audience && { audience }) };
  const options = providerRequestOptions(server.device_authorization_endpoint);
  try {
    const response = await oauth.deviceAuthorizationRequest(
      server,
      client,
      oauth.None(),
      parameters,
      options,
    );
    return await oauth.processDeviceAuthorizationResponse(server, client, response);
  } catch (error) {
    const refusal = providerRefusal(error);
    if (!refusal) throw issuerUnavailable(issuer, error);
    throw loginFailed(
      `${issuer} refused the device flow (${refusal.reason}). An admin has to allow it for the client ${client.client_id}.`,
    );
  }
}

export async function refresh(login: Login): Promise<Login> {
  const { signIn, tokenEndpoint, refreshToken } = login;
  const ended = (reason: string): TrajectoryError =>
    loginFailed(`Your sign-in has ended (${reason}). Run \`trajectory login\` again.`);
  if (!refreshToken) throw ended("the issuer gave no refresh token");
  const tokens = await refreshTokens({ ...signIn, tokenEndpoint }, refreshToken).catch((error) => {
    const refusal = providerRefusal(error);
    throw refusal ? ended(refusal.reason) : issuerUnavailable(signIn.issuer, error);
  });
  return loginOf(login, tokens);
}

function loginOf(
  earlier: Omit<Login, "token" | "refreshAt" | "expiresAt">,
  tokens: oauth.TokenEndpointResponse,
): Login {
  const { issuer, token: member } = earlier.signIn;
  const token = tokens[member] ?? "";
  const times = timesOf(token);
  if (!times)
    throw loginFailed(
      `${issuer} gave no ${member} that is a JWT with an expiry. Check token and scopes under auth.oidc.`,
    );
  return { ...earlier, token, ...times, refreshToken: tokens.refresh_token ?? earlier.refreshToken };
}

/**
 * When to refresh a token that was just issued, and when it expires. Both are counted from now by the token's
 * lifetime, so that they hold even if this machine's clock is wrong.
 */
export function timesOf(token: string): Pick<Login, "refreshAt" | "expiresAt"> | undefined {
  const now = Date.now();
  const { exp, iat = now / secondMs } = claimsOf(token);
  if (exp === undefined) return undefined;
  const lifeMs = (exp - iat) * secondMs;
  return { refreshAt: now + lifeMs * 0.8, expiresAt: now + lifeMs };
}
