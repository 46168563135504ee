import { hourMs } from "@trajectory/core";
import { createRuntime } from "@trajectory/core/runtime";
import { afterAll, afterEach, beforeEach, expect, it } from "vitest";
import { message } from "../support/api.ts";
import { counting } from "../support/faults.ts";
import { startIssuer } from "../support/issuer.ts";
import { movableClock, startTestServer, type TestServer } from "../support/server.ts";

const issuer = await startIssuer();
afterAll(() => issuer.close());

let server: TestServer;
let clock: ReturnType<typeof movableClock>;
let calls: string[];
/** Runs once, while the next long poll is waiting. */
let meanwhile: (() => Promise<unknown>) | undefined;

beforeEach(async () => {
  clock = movableClock();
  const { sleep } = clock;
  clock.sleep = async (ms) => {
    const act = ms === 25 ? meanwhile : undefined;
    if (act) meanwhile = undefined;
    await (act?.() ?? sleep(ms));
  };
  const wrapBackends = (backends) => {
    const counted = counting(backends);
    calls = counted.calls;
    return counted.backends;
  };
  server = await startTestServer({ auth: true, clock, wrapBackends, config: { auth: issuer.auth } });
  await server.api.post("/v1/sessions/s/events?project=web", message("before"));
});
afterEach(() => server.close());

const poll = "/v1/sessions/s/events?after=2&wait=20";

it.each([
  ["this process", () => server.runtime],
  ["another process", () => createRuntime(server.runtime.backends, server.runtime.config)],
])("refuses a key that %s revokes during its long poll", async (_, revoker) => {
  const reader = await server.as("reader", "auditor");
  meanwhile = async () => {
    await revoker().keys.revoke(reader.keyId, "local");
    await server.api.append("s", message("afterwards"));
  };
  const { status, text } = await reader.get(poll);
  expect(status).toBe(401);
  expect(text).toContain("revoked");
  expect(text).not.toContain("afterwards");
});

it.each([
  [
    "key",
    async (expiresAt) =>
      (await server.api.post("/v1/keys", { name: "k", role: "auditor", expiresAt })).body.key,
  ],
  ["token", (expiresAt) => issuer.token({ exp: Math.floor(expiresAt / 1000) })],
])("refuses a %s that expires during its long poll", async (_, credential) => {
  const key = await credential(clock.now() + hourMs / 2);
  meanwhile = async () => {
    await server.api.append("s", message("afterwards"));
    clock.advance(hourMs);
  };
  const { status, body } = await server.api.get(poll, { headers: { authorization: `Bearer ${key}` } });
  expect([status, body.detail]).toEqual([401, expect.stringContaining("expired")]);
});

it("reads the key again only if the poll waited", async () => {
  meanwhile = () => server.api.append("s", message("afterwards"));
  expect((await server.api.get(poll)).body.events).toHaveLength(1);
  calls.length = 0;
  expect((await server.api.get(poll)).body.events).toHaveLength(1);
  expect(calls).not.toContain("control.get");
});
