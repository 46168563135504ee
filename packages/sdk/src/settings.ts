import { TrajectoryError } from "@trajectory/core";

export const defaultUrl = "http://127.0.0.1:3080";

/** Asked before each request, so that it can renew a token that expires. */
export type TokenProvider = () => string | undefined | Promise<string | undefined>;

export interface ClientOptions {
  /** Defaults to `TRAJECTORY_URL`, then to the local server. */
  baseUrl?: string;
  /** An API key or an OIDC token. Defaults to `TRAJECTORY_KEY`. */
  apiKey?: string | TokenProvider;
  /** How often a request is repeated after a temporary fault, where repeating it is safe. */
  retries?: number;
  /** How long one request may wait for its answer. */
  timeoutMs?: number;
}

/** The server's address, without a slash at the end. */
export function resolveBaseUrl(given: string | undefined): string {
  const text = given?.trim() || process.env.TRAJECTORY_URL?.trim() || defaultUrl;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.username || url?.password) {
    throw new TrajectoryError("invalid", "invalid_url", "Put the key in TRAJECTORY_KEY, not in the URL.");
  }
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    const message = `${JSON.stringify(text)} is not a server's URL. Write it like ${defaultUrl}.`;
    throw new TrajectoryError("invalid", "invalid_url", message);
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

export function authorization(given: string | undefined): Record<string, string> {
  const key = given?.trim();
  if (!key) return {};
  // `fetch` would refuse it too, but with the key in its message.
  if (/[^!-~]/.test(key)) {
    const message = "The key holds a space or a character that no key has. Copy it again.";
    throw new TrajectoryError("unauthenticated", "invalid_key", message);
  }
  return { authorization: `Bearer ${key}` };
}
