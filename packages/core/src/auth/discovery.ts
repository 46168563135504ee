import { messageOf, TrajectoryError } from "../base/errors.ts";
import { asObject, asString } from "../base/json/value.ts";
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

/** The named endpoints from an issuer's discovery document. */
export async function discover<Name extends string>(
  issuer: string,
  names: Name[],
  fetcher: typeof fetch,
): Promise<Record<Name, string>> {
  try {
    const url = `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
    const response = await fetcher(url, { redirect: "error", signal: AbortSignal.timeout(issuerTimeoutMs) });
    if (!response.ok) throw new Error(`its discovery document answered ${response.status}`);
    const document = asObject(await response.json());
    if (document.issuer !== issuer) throw new Error(`it calls itself ${asString(document.issuer)}`);
    const missing = names.find((name) => !isSecureUrl(asString(document[name]) ?? ""));
    if (missing) throw new Error(`it lists no ${missing} with https`);
    return document as Record<Name, string>;
  } catch (error) {
    throw issuerUnavailable(issuer, error);
  }
}
