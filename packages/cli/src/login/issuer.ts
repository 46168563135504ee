/** The command's side of OAuth: the device flow (RFC 8628) and refreshing. */
import { setTimeout as sleep } from "node:timers/promises";
import { asObject, asString, type JsonObject, secondMs, TrajectoryError } from "@trajectory/core";
import { discover, issuerTimeoutMs, issuerUnavailable } from "@trajectory/core/auth";
import type { SignIn } from "@trajectory/core/config";
import { decodeJwt } from "jose";
import type { Login } from "./store.ts";

export interface Prompt {
  url: string;
  code: string;
}

const pollSecondsDefault = 5;
const slowDownSeconds = 5;

function loginFailed(message: string): TrajectoryError {
  return new TrajectoryError("unauthenticated", "login_failed", message);
}

const reasonOf = (answer: JsonObject): string =>
  asString(answer.error_description ?? answer.error) ?? "no reason given";

/** OAuth reports its errors in the body, so any status but a fault of the issuer's is an answer. */
async function post(issuer: string, endpoint: string, form: Record<string, string>): Promise<JsonObject> {
  try {
    const response = await fetch(endpoint, {
      method: "POST",
      headers: { accept: "application/json" },
      body: new URLSearchParams(form),
      redirect: "error",
      signal: AbortSignal.timeout(issuerTimeoutMs),
    });
    if (response.status >= 500) throw new Error(`status ${response.status}`);
    return asObject(await response.json());
  } catch (error) {
    throw issuerUnavailable(issuer, error);
  }
}

export async function signInByDevice(signIn: SignIn, show: (prompt: Prompt) => void): Promise<Login> {
  const { issuer, clientId: client_id, scopes, audience } = signIn;
  const endpoints = await discover(issuer, ["device_authorization_endpoint", "token_endpoint"], fetch);
  const request = { client_id, scope: scopes.join(" "), ...(audience && { audience }) };
  const grant = await post(issuer, endpoints.device_authorization_endpoint, request);
  const [device_code, code] = [asString(grant.device_code), asString(grant.user_code)];
  const url = asString(grant.verification_uri_complete ?? grant.verification_uri);
  if (!device_code || !code || !url) {
    throw loginFailed(
      `${issuer} refused the device flow (${reasonOf(grant)}). An admin has to allow it for the client ${client_id}.`,
    );
  }
  show({ url, code });

  const poll = { grant_type: "urn:ietf:params:oauth:grant-type:device_code", device_code, client_id };
  const deadline = Date.now() + Number(grant.expires_in) * secondMs;
  for (let seconds = Number(grant.interval) || pollSecondsDefault; Date.now() < deadline; ) {
    await sleep(seconds * secondMs);
    // One lost poll is no reason to make the person start again.
    const answer = await post(issuer, endpoints.token_endpoint, poll).catch(
      (): JsonObject => ({ error: "slow_down" }),
    );
    if (!answer.error) return loginOf({ signIn, tokenEndpoint: endpoints.token_endpoint }, answer);
    if (answer.error === "expired_token") break;
    if (answer.error === "slow_down") seconds += slowDownSeconds;
    else if (answer.error !== "authorization_pending")
      throw loginFailed(`${issuer} refused the sign-in (${reasonOf(answer)}).`);
  }
  throw loginFailed("The code expired before it was confirmed. Run `trajectory login` again.");
}

export async function refresh(login: Login): Promise<Login> {
  const { signIn, tokenEndpoint, refreshToken: refresh_token } = login;
  const answer = refresh_token
    ? await post(signIn.issuer, tokenEndpoint, {
        grant_type: "refresh_token",
        refresh_token,
        client_id: signIn.clientId,
      })
    : { error: "the issuer gave no refresh token" };
  if (!answer.error) return loginOf(login, answer);
  throw loginFailed(`Your sign-in has ended (${reasonOf(answer)}). Run \`trajectory login\` again.`);
}

function loginOf(earlier: Omit<Login, "token" | "refreshAt" | "expiresAt">, answer: JsonObject): Login {
  const { issuer, token: member } = earlier.signIn;
  const token = asString(answer[member]) ?? "";
  const times = timesOf(token);
  if (!times)
    throw loginFailed(
      `${issuer} gave no ${member} that is a JWT with an expiry. Check token and scopes under auth.oidc.`,
    );
  return {
    ...earlier,
    token,
    ...times,
    refreshToken: asString(answer.refresh_token) ?? earlier.refreshToken,
  };
}

/** When a token that was just issued runs out by this machine's clock, which may be wrong, and when to renew it. */
export function timesOf(token: string): Pick<Login, "refreshAt" | "expiresAt"> | undefined {
  try {
    const now = Date.now();
    const { exp, iat = now / secondMs } = decodeJwt(token);
    if (exp === undefined) return undefined;
    const lifeMs = (exp - iat) * secondMs;
    return { refreshAt: now + lifeMs * 0.8, expiresAt: now + lifeMs };
  } catch {
    return undefined;
  }
}
