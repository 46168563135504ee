// Apart from the schemas in auth.ts, which the api function would otherwise build at every cold start.
import type { SignIn } from "../auth/issuer.ts";
import type { AuthConfig, IssuerConfig } from "./auth.ts";

const forPeople = ({ oidc }: AuthConfig): IssuerConfig | undefined => oidc.find(({ client_id }) => client_id);

export function signInOf(auth: AuthConfig): SignIn | undefined {
  const found = forPeople(auth);
  if (!found?.client_id) return undefined;
  const { issuer, client_id: clientId, published_secret: publishedSecret, scopes, token } = found;
  return {
    issuer,
    clientId,
    publishedSecret,
    scopes,
    audience: token === "access_token" ? found.audience[0] : undefined,
    token,
  };
}

/** The origins that a page has to reach in order to sign in. */
export function signInOrigins(auth: AuthConfig): string[] {
  const found = forPeople(auth);
  return found ? [found.issuer, ...found.other_origins].map((url) => new URL(url).origin) : [];
}
