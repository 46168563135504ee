import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { runCommand, spawnCommand } from "../support/command.ts";
import { confirmAs, type ProviderOptions, startProvider } from "../support/provider.ts";
import { removeFolder, startTestServer, temporaryFolder } from "../support/server.ts";

async function team(options?: ProviderOptions) {
  const provider = await startProvider(options);
  const server = await startTestServer({ auth: true, config: { auth: provider.auth } });
  const home = await temporaryFolder();
  onTestFinished(() => Promise.all([server.close(), provider.close(), removeFolder(home)]));
  const env = { XDG_CONFIG_HOME: home, TRAJECTORY_URL: server.url, ACTIONS_ID_TOKEN_REQUEST_URL: "" };
  const folder = join(home, "trajectory", "logins");
  return {
    provider,
    run: (...args: string[]) => runCommand(args, { env }),
    async login(...args: string[]) {
      const { child, output, finished } = spawnCommand(["login", "--port", "0", ...args], { env });
      onTestFinished(() => void child.kill());
      const link = () => /To sign in, open .*?(http\S+).*\n/.exec(output.stderr)?.[1];
      await expect.poll(() => link() ?? output.stderr, { timeout: 60_000 }).toMatch(/^http\S+$/);
      return { link: link(), finished };
    },
    /** Makes the stored token due for renewal, and returns its refresh token. */
    async expire() {
      const path = join(folder, (await readdir(folder))[0]);
      const stored = JSON.parse(await readFile(path, "utf8"));
      await writeFile(path, JSON.stringify({ ...stored, token: "spent", refreshAt: 0, expiresAt: 0 }));
      return stored.refreshToken;
    },
  };
}

const always = () => true;

it.each<[string, ProviderOptions, object, string?]>([
  ["the device flow", {}, { path: "/device/auth", status: 200 }],
  ["no device flow for this client", { device: "refused" }, { path: "/auth", prompt: "consent" }],
  [
    "no device flow, no offline_access and a secret",
    { device: "absent", secret: "known-to-all", settings: { scopes: ["openid"], issueRefreshToken: always } },
    { path: "/auth", scope: "openid profile email" },
  ],
  [
    "Entra's discovery document",
    { settings: { discovery: { cloud_instance_name: "microsoftonline.com" } } },
    { path: "/device/auth", status: 200 },
    "openid profile email offline_access",
  ],
])("signs in, refreshes and revokes at a provider with %s", async (_, options, asked, refreshScope) => {
  const { provider, run, login, expire } = await team(options);
  const { link, finished } = await login();
  await confirmAs("ana", link);
  expect(await finished).toMatchObject({ code: 0, stdout: expect.stringContaining(":ana (member of web)") });
  expect(provider.requests).toContainEqual(expect.objectContaining(asked));

  await expire();
  expect(await run("whoami")).toMatchObject({ code: 0 });
  expect(provider.requests.find(({ grant_type }) => grant_type === "refresh_token").scope).toBe(refreshScope);

  const refreshToken = await expire();
  expect(await provider.isLive(refreshToken)).toBe(true);
  expect(await run("logout")).toMatchObject({ code: 0, stderr: "" });
  expect(await provider.isLive(refreshToken)).toBe(false);
});

it("waits for its own answer alone, and tells a person with no role whom to ask", async () => {
  const { provider, login } = await team();
  const { link, finished } = await login("--browser");
  const { redirect_uri, prompt } = Object.fromEntries(new URL(link).searchParams);
  expect(prompt).toBe("login consent");
  const stray = await fetch(`${redirect_uri.replace("localhost", "127.0.0.1")}?code=theirs&state=theirs`);
  expect(stray.status).toBe(404);
  expect(await confirmAs("cy", link)).toContain("return to the terminal");
  const { code, stderr } = await finished;
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/--browser.*:cy is signed in.*Ask it@example\.com/s),
  ]);
  expect(provider.requests.at(-1)).toMatchObject({ path: "/token/revocation", status: 200 });
});
