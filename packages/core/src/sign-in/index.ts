/** Talking to an OpenID Connect provider. It is apart from `auth`, so that its libraries load only for a sign-in. */

export {
  claimsOf,
  discover,
  oauthParties,
  type ProviderAccess,
  providerRefusal,
  providerRequestOptions,
  refreshTokens,
} from "./identity-provider.ts";
