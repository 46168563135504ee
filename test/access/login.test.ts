import { readdir, readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, afterEach, beforeEach, expect, it, onTestFinished } from "vitest";
import { runCommand } from "../support/command.ts";
import { startIssuer } from "../support/issuer.ts";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";

const issuer = await startIssuer();
const oidc = [{ ...issuer.auth.oidc[0], audience: [issuer.clientId, "ci"] }];
const server = await startTestServer({ auth: true, config: { auth: { oidc } } });
let home: string;
afterAll(() => Promise.all([server.close(), issuer.close()]));
beforeEach(async () => {
  home = await temporaryFolder();
  Object.assign(issuer, { user: { sub: "ana", groups: ["web"] }, errors: [], refreshes: 0, down: false });
});
afterEach(() => removeFolder(home));

const run = (name, env = {}) =>
  runCommand([name], {
    env: { XDG_CONFIG_HOME: home, TRAJECTORY_URL: server.url, ACTIONS_ID_TOKEN_REQUEST_URL: "", ...env },
  });

async function loginFile() {
  const folder = join(home, "trajectory", "logins");
  return join(folder, (await readdir(folder))[0]);
}

async function age(times) {
  const path = await loginFile();
  await writeFile(path, JSON.stringify({ ...JSON.parse(await readFile(path, "utf8")), ...times }));
}

it("signs in by the device flow, for that server alone, until logout", async () => {
  issuer.errors = ["authorization_pending", "authorization_pending"];
  const { code, stdout, stderr } = await run("login");
  expect([code, stdout]).toEqual([0, `Signed in as oidc:${issuer.url}:ana (member of web).\n`]);
  expect(stderr).toContain(`${issuer.url}/activate and confirm the code WXYZ-1234`);
  expect(stderr.split("\n").slice(1, 5)).toEqual([
    `  issuer: "${issuer.url}"`,
    `  client: "${issuer.clientId}"`,
    `  audience: "${issuer.clientId}"`,
    '  scopes: "openid profile email offline_access"',
  ]);
  expect((await stat(await loginFile())).mode & 0o777).toBe(0o600);
  expect((await run("whoami")).stdout).toContain(":ana");

  const other = await startTestServer({ auth: true, config: { auth: issuer.auth } });
  onTestFinished(() => other.close());
  expect((await run("whoami", { TRAJECTORY_URL: other.url })).code).toBe(1);
  await run("logout");
  expect((await run("whoami")).code).toBe(1);
});

it("refreshes once for commands that run at once, and again with the new refresh token", async () => {
  await run("login");
  for (const refreshes of [1, 2]) {
    await age({ refreshAt: 0, expiresAt: 0, token: "spent" });
    const results = await Promise.all([run("whoami"), run("whoami"), run("whoami")]);
    expect([results.map(({ code }) => code), issuer.refreshes]).toEqual([[0, 0, 0], refreshes]);
  }
});

it("uses a token that is still good when the issuer is down, and says when the sign-in has ended", async () => {
  await run("login");
  await age({ refreshAt: 0 });
  issuer.down = true;
  expect((await run("whoami")).code).toBe(0);
  await age({ expiresAt: 0 });
  Object.assign(issuer, { down: false, errors: ["invalid_grant"] });
  expect(await run("whoami")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Run `trajectory login` again"),
  });
});

it("signs in and refreshes though this machine's clock is hours ahead of the issuer's", async () => {
  const iat = Math.floor(Date.now() / 1000);
  const ahead = { NODE_OPTIONS: `--import=data:text/javascript,Date.now=()=>${(iat + 36_000) * 1000}` };
  expect(await run("login", ahead)).toMatchObject({ code: 0 });
  await age({ refreshAt: 0, expiresAt: 0 });
  expect([(await run("whoami", ahead)).code, issuer.refreshes]).toEqual([0, 1]);
});

it.each([
  [{ errors: ["access_denied"] }, "access_denied"],
  [{ errors: ["expired_token"] }, "code expired"],
  [{ user: { sub: "bo" } }, "no rule"],
])("keeps nothing after %j", async (state, reason) => {
  Object.assign(issuer, state);
  expect(await run("login")).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
  expect(await readdir(home)).toEqual([]);
});

it("explains a server that needs no sign-in, and one that offers none", async () => {
  const [open, keysOnly] = await Promise.all([startTestServer(), startTestServer({ auth: true })]);
  onTestFinished(() => Promise.all([open.close(), keysOnly.close()]));
  expect((await run("login", { TRAJECTORY_URL: open.url })).stdout).toContain("needs no sign-in");
  expect((await run("login", { TRAJECTORY_URL: keysOnly.url })).stderr).toContain("no identity provider");
});

it("uses the job's own token in GitHub Actions", async () => {
  issuer.user.sub = "repo:acme/site:ref:refs/heads/main";
  const job = {
    ACTIONS_ID_TOKEN_REQUEST_URL: `${issuer.url}/job-token?v=2`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: "job",
  };
  expect((await run("whoami", job)).stderr).toContain("audience");
  expect((await run("whoami", { ...job, TRAJECTORY_OIDC_AUDIENCE: "ci" })).stdout).toContain(issuer.user.sub);
});
