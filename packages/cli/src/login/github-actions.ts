import { asObject, asString } from "@trajectory/core";
import { issuerTimeoutMs, issuerUnavailable } from "@trajectory/core/auth";

const tokens = new Map<string, { token: string; refreshAt: number }>();

/**
 * The job's own token, in a GitHub Actions job with `id-token: write`. The audience is never taken from the
 * server, which could otherwise ask for a token that is good at a cloud provider.
 */
export async function jobToken(baseUrl: string): Promise<string | undefined> {
  const { ACTIONS_ID_TOKEN_REQUEST_URL: endpoint, ACTIONS_ID_TOKEN_REQUEST_TOKEN: bearer } = process.env;
  if (!endpoint || !bearer) return undefined;
  const audience = process.env.TRAJECTORY_OIDC_AUDIENCE || baseUrl;
  const kept = tokens.get(audience);
  if (kept && Date.now() < kept.refreshAt) return kept.token;
  try {
    const url = new URL(endpoint);
    url.searchParams.set("audience", audience);
    const headers = { authorization: `Bearer ${bearer}` };
    const response = await fetch(url, { headers, signal: AbortSignal.timeout(issuerTimeoutMs) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    const token = asString(asObject(await response.json()).value) ?? "";
    const times = (await import("./issuer.ts")).timesOf(token);
    if (!times) throw new Error("no token");
    tokens.set(audience, { token, ...times });
    return token;
  } catch (error) {
    throw issuerUnavailable("GitHub Actions", error);
  }
}
