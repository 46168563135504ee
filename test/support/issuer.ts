import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createAdaptorServer } from "@hono/node-server";
import { Hono } from "hono";
import { cors } from "hono/cors";
import { exportJWK, generateKeyPair, SignJWT } from "jose";

const clientId = "trajectory-test";

/**
 * An identity provider on loopback that signs `issuer.user` in without asking: discovery, keys, the device
 * flow, authorization code with PKCE, refresh tokens that work once, and GitHub Actions' token endpoint.
 */
export async function startIssuer() {
  const { privateKey, publicKey } = await generateKeyPair("RS256");
  const app = new Hono().use(cors());
  const server = createAdaptorServer({ fetch: app.fetch, overrideGlobalObjects: false }).listen(
    0,
    "127.0.0.1",
  );
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  /** Codes and refresh tokens, each with the form fields that its use must match. */
  const grants = new Map<string, Record<string, string>>();
  const grant = (fields = {}) => {
    const code = randomUUID();
    grants.set(code, fields);
    return code;
  };

  const issuer = {
    url,
    clientId,
    publicKey,
    /** The `auth` section of a server that trusts it. */
    auth: {
      oidc: [
        {
          issuer: url,
          audience: clientId,
          client_id: clientId,
          rules: [
            { claims: { groups: "admins" }, role: "admin" },
            { claims: { groups: "auditors" }, role: "auditor" },
            { claims: { groups: "web" }, role: "member", projects: ["web"] },
          ],
        },
      ],
    },
    user: { sub: "ana", groups: ["web"] } as Record<string, unknown>,
    lifeSeconds: 3600,
    /** Errors that the next requests for a token get, one each. */
    errors: [] as string[],
    down: false,
    refreshes: 0,
    token(claims: Record<string, unknown> = {}, header = { alg: "RS256" }, key = privateKey) {
      const iat = Math.floor(Date.now() / 1000);
      const standard = { iss: url, aud: clientId, iat, exp: iat + issuer.lifeSeconds };
      return new SignJWT({ ...standard, ...issuer.user, ...claims })
        .setProtectedHeader({ kid: "one", ...header })
        .sign(key);
    },
    async close() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };

  app.use(async (c, next) => (issuer.down ? c.text("down", 503) : next()));
  app.get("/.well-known/openid-configuration", (c) =>
    c.json({
      issuer: url,
      jwks_uri: `${url}/keys`,
      authorization_endpoint: `${url}/authorize`,
      device_authorization_endpoint: `${url}/device`,
      token_endpoint: `${url}/token`,
    }),
  );
  app.get("/keys", async (c) => c.json({ keys: [{ ...(await exportJWK(publicKey)), kid: "one" }] }));
  app.get("/authorize", (c) => {
    const query = c.req.query();
    if (query.client_id !== clientId || query.code_challenge_method !== "S256")
      return c.text("bad request", 400);
    return c.redirect(
      `${query.redirect_uri}?${new URLSearchParams({ code: grant(query), state: query.state })}`,
    );
  });
  app.post("/device", (c) =>
    c.json({
      device_code: grant(),
      user_code: "WXYZ-1234",
      verification_uri: `${url}/activate`,
      expires_in: 60,
      interval: 0.02,
    }),
  );
  app.post("/token", async (c) => {
    const form = await c.req.parseBody();
    const error = issuer.errors.shift();
    if (error) return c.json({ error }, 400);
    const code = String(form.code ?? form.device_code ?? form.refresh_token);
    const asked = grants.get(code);
    grants.delete(code);
    const challenge =
      form.code_verifier && createHash("sha256").update(String(form.code_verifier)).digest("base64url");
    if (
      !asked ||
      form.client_id !== clientId ||
      asked.code_challenge !== challenge ||
      asked.redirect_uri !== form.redirect_uri
    ) {
      return c.json({ error: "invalid_grant" }, 400);
    }
    if (form.grant_type === "refresh_token") issuer.refreshes++;
    return c.json({
      token_type: "Bearer",
      id_token: await issuer.token({ nonce: asked.nonce }),
      access_token: await issuer.token({ aud: asked.audience ?? "another-api" }),
      refresh_token: grant(asked.audience ? { audience: asked.audience } : {}),
      expires_in: issuer.lifeSeconds,
    });
  });
  app.get("/job-token", async (c) =>
    c.req.header("authorization") === "Bearer job"
      ? c.json({ value: await issuer.token({ aud: c.req.query("audience") }) })
      : c.text("forbidden", 403),
  );
  return issuer;
}
