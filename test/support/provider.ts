import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const people = { ana: ["web"], bo: ["auditors"], cy: [] };
const deviceGrant = "urn:ietf:params:oauth:grant-type:device_code";

export interface ProviderOptions {
  /** `refused` is a provider that has the device flow, but not for this client. */
  device?: "allowed" | "absent" | "refused";
  secret?: string;
  /** Further settings of oidc-provider. */
  settings?: object;
}

/**
 * A certified OpenID provider on loopback. Only its pages are ours, since its own load fonts from another host: a
 * person signs in by following the link with their name, and consents to whatever is asked.
 */
export async function startProvider({ device = "allowed", secret, settings }: ProviderOptions = {}) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const show = (context, body = "Done") => {
    context.type = "html";
    context.body = body;
  };
  const provider = new Provider(url, {
    clients: [
      {
        client_id: "trajectory",
        client_secret: secret,
        token_endpoint_auth_method: secret ? "client_secret_post" : "none",
        // A native client may come back to any port on loopback.
        application_type: "native",
        redirect_uris: ["http://127.0.0.1/", "http://localhost/"],
        grant_types: ["authorization_code", "refresh_token", ...(device === "allowed" ? [deviceGrant] : [])],
      },
    ],
    claims: { openid: ["sub"], email: ["email"], profile: ["groups"] },
    conformIdTokenClaims: false,
    clientBasedCORS: () => true,
    cookies: { keys: ["test"] },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, groups: people[sub] }),
    }),
    renderError: (context, error) => show(context, JSON.stringify(error)),
    features: {
      devInteractions: { enabled: false },
      revocation: { enabled: true, allowedPolicy: () => true },
      deviceFlow: {
        enabled: device !== "absent",
        userCodeInputSource: show,
        userCodeConfirmSource: show,
        successSource: (context) => show(context),
      },
    },
    ttl: {
      AccessToken: 3600,
      DeviceCode: 600,
      Grant: 3600,
      IdToken: 3600,
      Interaction: 600,
      RefreshToken: 3600,
      Session: 3600,
    },
    ...settings,
  });

  /** The parameters of each request that reached an endpoint, with its path and the answer's status. */
  const requests: Record<string, unknown>[] = [];
  provider.use(async (context, next) => {
    if (context.path.startsWith("/interaction/")) return interact(context);
    await next();
    requests.push({ path: context.path, status: context.status, ...context.query, ...context.oidc?.body });
    if (context.body?.device_code) context.body.interval = 0.05;
  });

  async function interact(context) {
    const { req, res, query } = context;
    const { prompt, session, params } = await provider.interactionDetails(req, res);
    const accountId = prompt.name === "login" ? query.as : session.accountId;
    if (!accountId)
      return show(
        context,
        Object.keys(people)
          .map((name) => `<a href="?as=${name}">${name}</a>`)
          .join(" "),
      );
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const result =
      prompt.name === "login" ? { login: { accountId } } : { consent: { grantId: await grant.save() } };
    context.redirect(await provider.interactionResult(req, res, result));
  }
  server.on("request", provider.callback());

  const rules = [
    { claims: { groups: "auditors" }, role: "auditor" },
    { claims: { groups: "web" }, role: "member", projects: ["web"] },
  ];
  const client = { client_id: "trajectory", audience: "trajectory", published_secret: secret };
  return {
    url,
    requests,
    /** The `auth` section of a server that trusts it. */
    auth: { oidc: [{ issuer: url, ...client, contact: "it@example.com", rules }] },
    isLive: async (refreshToken: string) =>
      Boolean((await provider.RefreshToken.find(refreshToken))?.isValid),
    async close() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}

/** Does what a person's browser would with a link to the provider, and returns the text of the last page. */
export async function confirmAs(person: keyof typeof people, link: string): Promise<string> {
  const cookies = new Map<string, string>();
  let url = new URL(link);
  let body: URLSearchParams | undefined;
  for (let hop = 0; hop < 20; hop++) {
    if (url.hostname === "localhost") url.hostname = "127.0.0.1";
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie())
      cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    const page = await response.text();
    const action = /<form[^>]* action="([^"]+)"/.exec(page)?.[1];
    const next = response.headers.get("location") ?? action ?? (page.includes("?as=") && `?as=${person}`);
    if (!next) return page;
    url = new URL(next, url);
    const fields = [...page.matchAll(/name="(\w+)" value="([^"]*)"/g)].map(([, name, value]) => [
      name,
      value,
    ]);
    body = action ? new URLSearchParams(fields) : undefined;
  }
  throw new Error("The provider's pages do not end.");
}
