/** The command's side of OAuth: the device flow (RFC 8628), the code flow, refreshing and revoking. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, secondMs, type TrajectoryError } from "@trajectory/core";
import { issuerUnavailable } from "@trajectory/core/auth";
import type { SignIn } from "@trajectory/core/config";
import {
  beginCodeFlow,
  claimsOf,
  discover,
  endOfSignIn,
  finishCodeFlow,
  oauthParties,
  providerRefusal,
  providerRequestOptions,
  refreshTokens,
  revokeRefreshToken,
  type TokenSource,
  tokenParameters,
  tokenSourceOf,
} from "@trajectory/core/sign-in";
import * as oauth from "oauth4webapi";
import { listenForRedirect, loginFailed } from "./redirect.ts";
import type { Login } from "./store.ts";

export interface SignInOptions {
  /** Skips the device flow, and has the provider ask who is signing in. */
  browser?: boolean;
  /** Where a browser on this machine comes back to. */
  port: number;
  tell(line: string): void;
}

type Discovered = oauth.AuthorizationServer & { token_endpoint: string };

// Both values are from RFC 8628, sections 3.2 and 3.5.
const pollSecondsDefault = 5;
const slowDownSeconds = 5;

const refused = (issuer: string, reason: string): TrajectoryError =>
  loginFailed(`${issuer} refused the sign-in (${reason}).`);

const storedPartsOf = (signIn: SignIn, { tokenEndpoint, refreshScope }: TokenSource) => ({
  signIn,
  tokenEndpoint,
  refreshScope,
});

const sourceOf = ({ signIn, tokenEndpoint, refreshScope }: Login): TokenSource => ({
  ...signIn,
  tokenEndpoint,
  refreshScope,
});

/** By the device flow, which also works over SSH, if the provider allows it, and otherwise in a browser here. */
export async function signInAtProvider(signIn: SignIn, options: SignInOptions): Promise<Login> {
  const discovered = await discover(signIn.issuer, ["token_endpoint"]);
  const grant = options.browser ? undefined : await requestDeviceCode(signIn, discovered, options);
  if (!grant) return signInByBrowser(signIn, options);
  const url = grant.verification_uri_complete ?? grant.verification_uri;
  options.tell(`To sign in, open ${url} and confirm the code ${grant.user_code}`);
  const source = tokenSourceOf(signIn, discovered);
  return loginOf(storedPartsOf(signIn, source), await awaitConfirmation(source, grant));
}

async function signInByBrowser(signIn: SignIn, { browser, port, tell }: SignInOptions): Promise<Login> {
  const redirect = await listenForRedirect(port);
  try {
    const { url, request } = await beginCodeFlow(signIn, {
      redirectUri: redirect.uri,
      switching: Boolean(browser),
    });
    tell(`To sign in, open this in a browser on this machine: ${url}`);
    tell(`The provider must allow the redirect URI ${redirect.uri}`);
    const tokens = await finishCodeFlow(request, await redirect.answerTo(request.state)).catch((error) => {
      const refusal = providerRefusal(error);
      throw refusal ? refused(signIn.issuer, refusal.reason) : issuerUnavailable(signIn.issuer, error);
    });
    return loginOf(storedPartsOf(signIn, request.source), tokens);
  } finally {
    redirect.close();
  }
}

async function awaitConfirmation(
  source: TokenSource,
  grant: oauth.DeviceAuthorizationResponse,
): Promise<oauth.TokenEndpointResponse> {
  const { issuer, tokenEndpoint } = source;
  const [server, client, authentication] = oauthParties(source);
  const deadline = Date.now() + grant.expires_in * secondMs;
  for (let seconds = grant.interval ?? pollSecondsDefault; Date.now() < deadline; ) {
    await sleep(seconds * secondMs);
    const options = providerRequestOptions(tokenEndpoint);
    const response = await oauth
      .deviceCodeGrantRequest(server, client, authentication, grant.device_code, options)
      .catch(() => undefined);
    if (response?.ok) {
      return oauth.processDeviceCodeResponse(server, client, response).catch((error) => {
        throw loginFailed(`${issuer} gave tokens that cannot be used (${messageOf(error)}).`);
      });
    }
    const refusal =
      response &&
      (await oauth
        .processDeviceCodeResponse(server, client, response)
        .then(() => undefined, providerRefusal));
    // A poll that was lost, or that met an outage, is no reason to make the person start again.
    if (!refusal || refusal.code === "slow_down") seconds += slowDownSeconds;
    else if (refusal.code === "expired_token") break;
    else if (refusal.code !== "authorization_pending") throw refused(issuer, refusal.reason);
  }
  throw loginFailed("The code expired before it was confirmed. Run `trajectory login` again.");
}

/** Undefined if the provider has no device flow, or does not allow it to this client. */
async function requestDeviceCode(
  signIn: SignIn,
  server: Discovered,
  { tell }: SignInOptions,
): Promise<oauth.DeviceAuthorizationResponse | undefined> {
  if (!server.device_authorization_endpoint) return undefined;
  const [, client, authentication] = oauthParties(tokenSourceOf(signIn, server));
  const parameters = tokenParameters(signIn, server);
  const options = providerRequestOptions(server.device_authorization_endpoint);
  try {
    const response = await oauth.deviceAuthorizationRequest(
      server,
      client,
      authentication,
      parameters,
      options,
    );
    return await oauth.processDeviceAuthorizationResponse(server, client, response);
  } catch (error) {
    const refusal = providerRefusal(error);
    if (!refusal) throw issuerUnavailable(signIn.issuer, error);
    tell(`${signIn.issuer} refused the device flow (${refusal.reason}).`);
    return undefined;
  }
}

/** Returns why the sign-in's refresh token may still work, if it may. */
export async function revoke(login: Login): Promise<string | undefined> {
  return login.refreshToken && revokeRefreshToken(sourceOf(login), login.refreshToken);
}

export async function refresh(login: Login): Promise<Login> {
  const { signIn, refreshToken } = login;
  const ended = (reason: string): TrajectoryError =>
    loginFailed(`Your sign-in has ended (${reason}). Run \`trajectory login\` again.`);
  if (!refreshToken) throw ended("the issuer gave no refresh token");
  const tokens = await refreshTokens(sourceOf(login), refreshToken).catch((error) => {
    const reason = endOfSignIn(error);
    throw reason ? ended(reason) : issuerUnavailable(signIn.issuer, error);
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
