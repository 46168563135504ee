import { messageOf, TrajectoryError } from "../base/errors.ts";
import { secondMs } from "../base/limits.ts";

export const issuerTimeoutMs = 5 * secondMs;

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
