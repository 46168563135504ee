import { messageOf, TrajectoryError } from "../base/errors.ts";
import { secondMs } from "../base/limits.ts";

export const issuerTimeoutMs = 5 * secondMs;

/** What a client needs to start signing in. The endpoints are in the issuer's discovery document. */
export interface SignIn {
  issuer: string;
  clientId: string;
  publishedSecret?: string;
  scopes: string[];
  /** To ask for. An ID token's audience is the client, and needs no asking. */
  audience?: string;
  token: "id_token" | "access_token";
}

/** Keys and tokens travel over TLS, unless they never leave the machine. */
export function isSecureUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname } = new URL(text);
  return (
    protocol === "https:" || (protocol === "http:" && ["127.0.0.1", "localhost", "[::1]"].includes(hostname))
  );
}

export function issuerUnavailable(issuer: string, cause: unknown): TrajectoryError {
  const message = `The identity provider ${issuer} gave no usable answer (${messageOf(cause)}). Try again; if it lasts, check auth.oidc in the config.`;
  return new TrajectoryError("unavailable", "issuer_unavailable", message, {}, { cause });
}
