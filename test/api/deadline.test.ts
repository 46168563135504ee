import { createRuntime } from "@trajectory/core/runtime";
import { createApp } from "@trajectory/functions/api";
import { gatewayHandler } from "@trajectory/functions/lambda";
import { afterAll, afterEach, beforeAll, expect, it, vi } from "vitest";
import { message } from "../support/api.ts";
import { intercept } from "../support/faults.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ auth: true });
});
afterAll(() => server.close());
afterEach(() => vi.useRealTimers());

/** The api function on the server's storage. Its first app never gets an answer from the store `stalled`. */
function lambda(stalled?: string) {
  const signals: AbortSignal[] = [];
  const handler = gatewayHandler((signal) => {
    const stalls = signals.push(signal) === 1;
    const backends = intercept(server.runtime.backends, ({ store }, perform) =>
      stalls && store === stalled ? new Promise(() => {}) : perform(),
    );
    return createApp(createRuntime(backends, server.runtime.config), { auth: true });
  });
  async function call(method, rawPath, options = {}) {
    const { body, headers, remainingMs = 29_000, waitedMs = 0 } = options;
    const { context = [{ getRemainingTimeInMillis: () => remainingMs }] } = options;
    const event = {
      rawPath,
      rawQueryString: "",
      headers: { authorization: `Bearer ${server.adminKey}`, "content-type": "application/json", ...headers },
      body: JSON.stringify(body),
      requestContext: { domainName: "api.example", http: { method }, timeEpoch: Date.now() - waitedMs },
    };
    const result = await handler(event, ...context);
    return { ...result, text: Buffer.from(result.body, "base64").toString() };
  }
  return { call, signals };
}

const span = {
  traceId: "1".repeat(32),
  spanId: "2".repeat(16),
  name: "chat",
  startTimeUnixNano: "1780000000000000000",
};
const traces = { resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] };

it.each([
  ["an append", "commits", "POST", "/v1/sessions/a/events", message("m")],
  ["a key's check", "control", "GET", "/v1/sessions", undefined],
  ["an unknown route", "control", "GET", "/v1/nothing", undefined],
  ["an OTLP export", "control", "POST", "/v1/traces", traces],
])("answers 503 when %s runs out of time", async (_, stalled, method, path, body) => {
  const { statusCode, headers, text } = await lambda(stalled).call(method, path, { body, remainingMs: 1600 });
  expect([statusCode, headers["retry-after"]]).toEqual([503, "1"]);
  expect(text).toContain("deadline_exceeded");
});

it("gives an OTLP exporter that 503 in its own encoding", async () => {
  const headers = { "content-type": "application/x-protobuf" };
  const answer = await lambda("control").call("POST", "/v1/traces", { headers, remainingMs: 1600 });
  expect([answer.statusCode, answer.headers["content-type"]]).toEqual([503, "application/x-protobuf"]);
});

it("stops the work that ran out of time, and serves the retry without it", async () => {
  const { call, signals } = lambda("commits");
  const body = message("m");
  expect((await call("POST", "/v1/sessions/b/events", { body, remainingMs: 1600 })).statusCode).toBe(503);
  expect((await call("POST", "/v1/sessions/b/events", { body })).statusCode).toBe(200);
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);
});

it.each([
  ["the function's timeout", {}, 27_500],
  ["the gateway's, which a cold start has used up in part", { waitedMs: 4000 }, 24_500],
  ["the function's, for an event that was saved long ago", { waitedMs: 86_400_000 }, 27_500],
  ["the gateway's, when there is no context", { context: [] }, 28_500],
  ["the gateway's, when the context tells no time", { context: [{}], waitedMs: -60_000 }, 28_500],
])("answers before %s", async (_, options, answerAtMs) => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  const { call, signals } = lambda("control");
  const answer = call("POST", "/v1/sessions/c/events", { body: message("m"), ...options });
  await vi.advanceTimersByTimeAsync(answerAtMs - 1);
  expect(signals[0].aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(1);
  expect((await answer).statusCode).toBe(503);
});

it.each([[[]], [[{}]]])("appends when the arguments after the event are %j", async (context) => {
  const answer = await lambda().call("POST", "/v1/sessions/d/events", { body: message("m"), context });
  expect(answer.statusCode).toBe(200);
});

it("takes headers in any script, and refuses those that HTTP does not allow", async () => {
  const { call } = lambda();
  expect((await call("GET", "/health", { headers: { "x-name": "測試" } })).statusCode).toBe(200);
  expect((await call("GET", "/health", { headers: { "x-name": "a\0b" } })).statusCode).toBe(400);
});
