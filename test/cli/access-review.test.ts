import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { message } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
let run: (line: string) => ReturnType<typeof runCommand>;

beforeAll(async () => {
  const signIn = { claims: { groups: ["eng", "ops"] }, role: "member", projects: ["web"] };
  server = await startTestServer({
    auth: true,
    config: {
      auth: { oidc: [{ issuer: "https://login.example", audience: "trajectory", rules: [signIn] }] },
      rules: [{ name: "no-force-push", match: { command: "git push .*--force" }, action: "deny" }],
      retention: { minimum_days: 90 },
    },
  });
  const { key } = await server.as("ann", "auditor");
  run = (line) => runCommand([...line.split(" "), "--url", server.url], { env: { TRAJECTORY_KEY: key } });
});
afterAll(() => server.close());

it("lists keys, roles, sign-in rules, guard rules and retention for an auditor", async () => {
  const old = await server.as("old-ci", "agent", ["web"]);
  await server.api.send("DELETE", `/v1/keys/${old.keyId}`);
  const { stdout } = await run("audit access");
  for (const line of [
    /ann +auditor .* active, never expires/,
    /old-ci +agent +web .* revoked \d{4}/,
    /^auditor +Reads and exports everything/m,
    /https:\/\/login\.example +groups: eng or ops +member +web/,
    /no-force-push +deny +command: git push \.\*--force/,
    /cannot be purged for +90 days/,
  ])
    expect(stdout).toMatch(line);
  expect((await run("audit access --json")).stdout).not.toMatch(/traj_|sha256/);
});

it("has a pull in the trail", async () => {
  await server.api.append("s", message("a"));
  expect((await run(`session pull s --output ${join(server.data, "pulled")}`)).code).toBe(0);
  expect((await server.api.events("_trail")).at(-1)).toMatchObject({
    actor: "key:ann",
    data: { name: "session.pulled", sessionId: "s" },
  });
});
