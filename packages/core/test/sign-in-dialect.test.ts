import { expect, it } from "vitest";
import { promptParameters, tokenParameters } from "../src/sign-in/dialect.ts";

const signIn = { scopes: ["openid", "offline_access"] };
const offline = { scope: "openid offline_access" };

it.each([
  ["a provider that lists no scopes", {}, { ...offline, prompt: "consent" }, "login consent"],
  ["Okta", { scopes_supported: signIn.scopes }, { ...offline, prompt: "consent" }, "login consent"],
  ["Cognito", { scopes_supported: ["openid"] }, { scope: "openid" }, "login"],
  [
    "Entra",
    { scopes_supported: signIn.scopes, cloud_instance_name: "microsoftonline.com" },
    offline,
    "login",
  ],
  [
    "Google",
    { issuer: "https://accounts.google.com", scopes_supported: ["openid"] },
    { scope: "openid", prompt: "consent", access_type: "offline" },
    "select_account consent",
  ],
])(
  "asks %s for a refresh token, and for another account, in its own words",
  (_, server, asked, switching) => {
    expect({ ...tokenParameters(signIn, server), ...promptParameters(signIn, server, false) }).toEqual(asked);
    expect(promptParameters(signIn, server, true).prompt).toBe(switching);
  },
);
