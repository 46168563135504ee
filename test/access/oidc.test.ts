import { callerOf } from "@trajectory/core/access";
import { resolveConfig } from "@trajectory/core/config";
import { exportSPKI, generateKeyPair, UnsecuredJWT } from "jose";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { apiClient, message } from "../support/api.ts";
import { startIssuer } from "../support/issuer.ts";
import { startTestServer } from "../support/server.ts";

const issuer = await startIssuer();
const oidc = [{ ...issuer.auth.oidc[0], algorithms: ["RS256"] }];
const server = await startTestServer({ auth: true, config: { auth: { oidc } } });
afterAll(() => Promise.all([server.close(), issuer.close()]));

const now = () => Math.floor(Date.now() / 1000);
const keyFor = async (algorithm) => (await generateKeyPair(algorithm)).privateKey;

describe("a token", () => {
  it("acts as its subject, in the role and projects of its claims", async () => {
    const api = apiClient(server.url, await issuer.token());
    const actor = `oidc:${issuer.url}:ana`;
    expect((await api.get("/v1/me")).body).toEqual({ actor, role: "member", projects: ["web"] });
    await api.append("mine", [message("m1")]);
    expect((await api.events("mine")).at(-1).actor).toBe(actor);
    expect((await api.get("/v1/sessions/mine")).body).toMatchObject({ owner: actor, project: "web" });
    expect((await api.get("/v1/keys")).status).toBe(403);
  });

  it.each([
    ["another audience", () => issuer.token({ aud: "another-api" }), /audience/],
    ["no audience", () => issuer.token({ aud: undefined }), /audience/],
    ["another issuer", () => issuer.token({ iss: `${issuer.url}/other` }), /issuer/],
    ["an expiry in the past", () => issuer.token({ exp: now() - 60 }), /expired/],
    ["no expiry", () => issuer.token({ exp: undefined }), /exp/],
    ["a start in the future", () => issuer.token({ nbf: now() + 600 }), /nbf/],
    ["an empty subject", () => issuer.token({ sub: "" }), /sub/],
    [
      "another key's signature",
      async () => issuer.token({}, { alg: "RS256" }, await keyFor("RS256")),
      /signature/,
    ],
    ["an unknown key id", () => issuer.token({}, { alg: "RS256", kid: "two" }), /no applicable key/],
    [
      "an unlisted algorithm",
      async () => issuer.token({}, { alg: "ES256" }, await keyFor("ES256")),
      /algorithm/,
    ],
    [
      "the public key as a shared secret",
      async () => issuer.token({}, { alg: "HS256" }, Buffer.from(await exportSPKI(issuer.publicKey))),
      /algorithm/,
    ],
    [
      "no signature",
      () =>
        new UnsecuredJWT({ iss: issuer.url, aud: issuer.clientId, exp: now() + 60, ...issuer.user }).encode(),
      /algorithm/,
    ],
    ["nothing but the shape", () => "a.b.c", /refused/],
  ])("is refused with %s", async (_name, make, reason) => {
    const { status, body } = await apiClient(server.url, await make()).get("/v1/me");
    expect([status, body.code]).toEqual([401, "unauthenticated"]);
    expect(body.detail).toMatch(reason);
  });

  it("that no rule matches is forbidden", async () => {
    const { status, body } = await apiClient(server.url, await issuer.token({ groups: ["sales"] })).get(
      "/v1/me",
    );
    expect([status, body.detail]).toEqual([403, expect.stringContaining("no rule")]);
  });
});

it("says in a 401 how to sign in, and still takes keys", async () => {
  expect((await apiClient(server.url).get("/v1/sessions")).body.signIn).toEqual({
    issuer: issuer.url,
    clientId: issuer.clientId,
    scopes: ["openid", "profile", "email", "offline_access"],
    token: "id_token",
  });
  expect((await server.api.get("/v1/me")).body.role).toBe("admin");
});

it("answers 503 while the issuer is down, and recovers", async () => {
  const cold = await startTestServer({ auth: true, config: { auth: issuer.auth } });
  onTestFinished(() => cold.close());
  const api = apiClient(cold.url, await issuer.token());
  issuer.down = true;
  const { status, headers, body } = await api.get("/v1/me");
  issuer.down = false;
  expect([status, body.code, headers.get("retry-after")]).toEqual([503, "issuer_unavailable", "1"]);
  expect((await api.get("/v1/me")).status).toBe(200);
});

describe("rules", () => {
  const configured = (fields) =>
    resolveConfig({ auth: { oidc: [{ issuer: "https://id.example.com", audience: "a", ...fields }] } }).auth
      .oidc[0];
  const config = configured({
    rules: [
      { claims: { "realm.roles": "audit" }, role: "auditor" },
      { claims: { email: "*@example.com", groups: ["web", "design"] }, role: "member", projects: ["web"] },
      { claims: { groups: "data" }, role: "member", projects: ["data"] },
      { claims: { owner_id: 42 }, role: "agent", projects_claim: "repository" },
    ],
  });
  const caller = (claims) => callerOf(config, { sub: "s", ...claims });

  it("take the role from the first match, and projects from every match with that role", () => {
    expect(
      caller({
        email: "a@example.com",
        email_verified: true,
        groups: ["data", "design"],
        owner_id: "42",
        repository: "x",
      }),
    ).toMatchObject({ role: "member", projects: ["web", "data"] });
    expect(caller({ realm: { roles: ["audit"] }, groups: "data" })).toMatchObject({
      role: "auditor",
      projects: [],
    });
    expect(caller({ owner_id: "42", repository: "acme/site" })).toMatchObject({
      role: "agent",
      projects: ["acme/site"],
    });
  });

  it.each([
    { email: "a@example.com.test", email_verified: true, groups: "web" },
    { email: "a@example.com", groups: "web" },
    { email: "a@example.com", email_verified: false, groups: "web" },
    { email: "a@example.com", email_verified: true },
    { owner_id: "42" },
  ])("give nothing to %j", (claims) => {
    expect(() => caller(claims)).toThrow(/Ask an admin/);
  });

  const rules = [{ claims: { sub: "*" }, role: "agent" }];
  it.each([
    [{ rules, issuer: "http://id.example.com" }, /https/],
    [{ rules, algorithms: ["HS256"] }, /algorithms/],
    [{ rules, client_id: "other" }, /must include client_id/],
    [{ rules: [{ claims: {}, role: "admin" }] }, /must name a claim/],
    [{ rules: [{ claims: { groups: null }, role: "admin" }] }, /groups.*must have a value/],
    [
      { rules: [{ claims: { hd: "example.com", groups: null }, role: "admin" }] },
      /groups.*must have a value/,
    ],
    [{ rules, issuer: "https://token.actions.githubusercontent.com" }, /any repository/],
    [
      {
        rules: [{ claims: { repository: "acme*" }, role: "agent" }],
        issuer: "https://token.actions.githubusercontent.com",
      },
      /any repository/,
    ],
  ])("are refused in the config: %j", (fields, reason) => {
    expect(() => configured(fields)).toThrow(reason);
  });
});
