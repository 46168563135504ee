/** The authorization code flow with PKCE (RFC 7636), for the page and for the command. */
import * as oauth from "oauth4webapi";
import type { SignIn } from "../auth/issuer.ts";
import { promptParameters, tokenParameters, tokenSourceOf } from "./dialect.ts";
import {
  discover,
  oauthParties,
  type ProviderAccess,
  providerRequestOptions,
  type TokenSource,
} from "./identity-provider.ts";

/** What a client keeps while the person is at the provider. */
export interface CodeRequest {
  source: TokenSource;
  redirectUri: string;
  state: string;
  verifier: string;
}

export async function beginCodeFlow(
  signIn: SignIn,
  { redirectUri, switching }: { redirectUri: string; switching: boolean },
  access?: ProviderAccess,
): Promise<{ url: URL; request: CodeRequest }> {
  const server = await discover(signIn.issuer, ["authorization_endpoint", "token_endpoint"], access);
  const state = oauth.generateRandomState();
  const verifier = oauth.generateRandomCodeVerifier();
  const query = {
    response_type: "code",
    client_id: signIn.clientId,
    redirect_uri: redirectUri,
    state,
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
    code_challenge_method: "S256",
    ...tokenParameters(signIn, server),
    ...promptParameters(signIn, server, switching),
  };
  const url = new URL(server.authorization_endpoint);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return { url, request: { source: tokenSourceOf(signIn, server), redirectUri, state, verifier } };
}

/** Exchanges the answer that the provider sent the browser back with. */
export async function finishCodeFlow(
  { source, redirectUri, state, verifier }: CodeRequest,
  answer: URLSearchParams,
  access?: ProviderAccess,
): Promise<oauth.TokenEndpointResponse> {
  const [server, client, authentication] = oauthParties(source);
  const response = await oauth.authorizationCodeGrantRequest(
    server,
    client,
    authentication,
    oauth.validateAuthResponse(server, client, answer, state),
    redirectUri,
    verifier,
    providerRequestOptions(source.tokenEndpoint, access),
  );
  return oauth.processAuthorizationCodeResponse(server, client, response);
}
