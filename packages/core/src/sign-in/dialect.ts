/** What to ask a provider for. Providers differ most in what it takes to get a refresh token, and to use it. */
import type { AuthorizationServer } from "oauth4webapi";
import type { SignIn } from "../auth/issuer.ts";
import type { TokenSource } from "./identity-provider.ts";

const offlineAccess = "offline_access";

/** Entra has a host for each national cloud, and names the cloud in its discovery document. */
const isEntra = (server: AuthorizationServer): boolean => "cloud_instance_name" in server;
const isGoogle = (server: AuthorizationServer): boolean => server.issuer === "https://accounts.google.com";

/** Cognito and Google do not list `offline_access`, and refuse a request that has it. */
function scopesOf({ scopes }: SignIn, server: AuthorizationServer): string[] {
  return scopes.filter(
    (scope) => scope !== offlineAccess || (server.scopes_supported?.includes(scope) ?? true),
  );
}

/** The parameters that say which token is wanted, in either flow. */
export function tokenParameters(signIn: SignIn, server: AuthorizationServer): Record<string, string> {
  const { audience } = signIn;
  return { scope: scopesOf(signIn, server).join(" "), ...(audience && { audience }) };
}

/** The parameters that say what the provider asks the person. Without `switching` it may take whom it remembers. */
export function promptParameters(
  signIn: SignIn,
  server: AuthorizationServer,
  switching: boolean,
): Record<string, string> {
  const google = isGoogle(server);
  const offline = (google ? signIn.scopes : scopesOf(signIn, server)).includes(offlineAccess);
  const prompts = [
    switching && (google ? "select_account" : "login"),
    // OpenID Connect Core, section 11, demands this. Entra does not, and would send people to an admin each time.
    offline && !isEntra(server) && "consent",
  ];
  const prompt = prompts.filter(Boolean).join(" ");
  return { ...(prompt && { prompt }), ...(google && offline && { access_type: "offline" }) };
}

export function tokenSourceOf(
  signIn: SignIn,
  server: AuthorizationServer & { token_endpoint: string },
): TokenSource {
  const { issuer, clientId, publishedSecret } = signIn;
  // Entra picks the tokens by a refresh's scope. Others refuse a scope that was asked for but not granted.
  const refreshScope = isEntra(server) ? scopesOf(signIn, server).join(" ") : undefined;
  return { issuer, clientId, publishedSecret, tokenEndpoint: server.token_endpoint, refreshScope };
}
