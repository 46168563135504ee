import { expect, onTestFinished, test } from "vitest";
import { runCommand } from "../support/command.ts";
import { startTestServer } from "../support/server.ts";
import { forward, scriptedServer } from "./scripted-server.ts";

const smoke = (url, key = "") => runCommand(["smoke", url], { env: { TRAJECTORY_KEY: key } });

async function serving(auth) {
  const server = await startTestServer({ auth });
  onTestFinished(() => server.close());
  return server;
}

test.each([false, true])("the smoke test passes on the local server with auth %s", async (auth) => {
  const { url, adminKey } = await serving(auth);
  const { code, stdout, stderr } = await smoke(url, adminKey);
  expect(stdout + stderr).not.toContain("FAIL");
  expect(stdout).toContain("ok    an audit bundle holds the session and verifies offline");
  expect(code).toBe(0);
});

test("it fails, naming the check, where one route is broken", async () => {
  const { url, adminKey } = await serving(true);
  const broken = await scriptedServer((request) =>
    request.url.endsWith("/fork") ? { status: 500 } : forward(url, request),
  );
  const { code, stdout } = await smoke(broken.url, adminKey);
  expect(stdout).toContain("ok    events are stored once");
  expect(stdout).toMatch(/FAIL {2}fork, .* answered 500/);
  expect(code).toBe(1);
});

test("it asks for an admin's key", async () => {
  const server = await serving(true);
  const { code, stderr } = await smoke(server.url, (await server.as("ana", "member")).key);
  expect([code, stderr]).toEqual([1, expect.stringContaining("must be an admin's key")]);
});
