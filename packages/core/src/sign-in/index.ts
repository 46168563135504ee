/** Talking to an OpenID Connect provider. It is apart from `auth`, so that its libraries load only for a sign-in. */

export { beginCodeFlow, type CodeRequest, finishCodeFlow } from "./code-flow.ts";
export { tokenParameters, tokenSourceOf } from "./dialect.ts";
export {
  claimsOf,
  discover,
  endOfSignIn,
  oauthParties,
  type ProviderAccess,
  providerRefusal,
  providerRequestOptions,
  refreshTokens,
  revokeRefreshToken,
  type TokenSource,
} from "./identity-provider.ts";
