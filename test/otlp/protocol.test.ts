import { gzipSync } from "node:zlib";
import { joinOverflow } from "@trajectory/core/events";
import { createRuntime } from "@trajectory/core/runtime";
import { createApp } from "@trajectory/functions/api";
import protobuf from "protobufjs";
import { afterAll, expect, it } from "vitest";
import { apiClient, message } from "../support/api.ts";
import { intercept } from "../support/faults.ts";
import { startTestServer } from "../support/server.ts";
import { keyValues, logs, span, toolAttributes, traceId, traces, turn, turnReport } from "./telemetry.ts";

const server = await startTestServer({ auth: true });
const agent = await server.as("helper", "agent", ["web", "data"]);
afterAll(() => server.close());

const asProtobuf = { headers: { "content-type": "application/x-protobuf" } };
const { root } = protobuf.parse(`syntax = "proto3";
  message Status { int32 code = 1; string message = 2; }
  message Partial { int32 rejected = 1; string message = 2; }
  message Response { Partial partial = 1; }`);
const decode = (type: string, bytes: Buffer) => root.lookupType(type).decode(bytes).toJSON();
const inSession = (id: string, attributes = {}) => ({ "gen_ai.conversation.id": id, ...attributes });
const report = async (id: string) => (await agent.get(`/v1/sessions/${id}/report`)).body;

/** A function instance of its own, on the same storage. */
function instance(around = (_call, perform) => perform()) {
  const { backends, config } = server.runtime;
  const app = createApp(createRuntime(intercept(backends, around), config), { auth: true });
  const headers = { "content-type": "application/json", authorization: `Bearer ${agent.key}` };
  return (body) => app.request("/v1/traces", { method: "POST", headers, body: JSON.stringify(body) });
}

it("answers an empty request in its own encoding", async () => {
  expect(await agent.post("/v1/traces", {})).toMatchObject({ status: 200, text: "{}" });
  const { status, bytes, headers } = await agent.post("/v1/logs", new Uint8Array(), asProtobuf);
  expect([status, bytes.length, headers.get("content-type")]).toEqual([200, 0, "application/x-protobuf"]);
});

const gzipped = { headers: { "content-encoding": "gzip" } };
it.each([
  ["broken JSON", "{", {}, 400, /invalid_json/],
  ["logs", logs(), {}, 400, /resourceSpans/],
  ["a wrong shape", { resourceSpans: {} }, {}, 400, /array of objects/],
  ["gzip cut short", gzipSync("{}").subarray(0, 12), gzipped, 400, /gzip/],
  ["too much once inflated", gzipSync(" ".repeat(17 * 2 ** 20)), gzipped, 413, /16 MiB/],
  ["too many spans", traces(...Array(20_001).fill({})), {}, 413, /20,000/],
  ["another media type", "{}", { headers: { "content-type": "text/plain" } }, 415, /Content-Type/],
])("refuses %s with a Status", async (_name, body, init, status, reason) => {
  expect(await agent.post("/v1/traces", body, init)).toMatchObject({
    status,
    body: { code: expect.any(Number), message: expect.stringMatching(reason) },
  });
});

it("refuses in protobuf what came in protobuf", async () => {
  const auditor = await server.as("audit", "auditor");
  for (const [client, status, code] of [
    [agent, 400, 3],
    [apiClient(server.url), 401, 16],
    [auditor, 403, 7],
  ]) {
    const response = await client.post("/v1/traces", Uint8Array.of(0x0a, 0x7f), asProtobuf);
    expect([response.status, decode("Status", response.bytes)]).toEqual([
      status,
      { code, message: expect.any(String) },
    ]);
  }
});

it("stores what it can, and counts the rest in a partial success", async () => {
  await server.api.append("taken", [message("m")]);
  const good = span(1, 1, 0, inSession("partial", toolAttributes("search")));
  const { status, body } = await agent.post(
    "/v1/traces",
    traces(good, { ...good, spanId: "x" }, span(2, 1, 0, inSession("taken"))),
  );
  expect([status, body.partialSuccess.rejectedSpans]).toEqual([200, "2"]);
  expect(body.partialSuccess.errorMessage).toMatch(/spanId.*session_id_taken/);
  expect((await report("partial")).tool_calls).toBe(1);
  expect(await server.api.events("taken")).toHaveLength(2);

  const oneEmptyRecord = Uint8Array.of(0x0a, 4, 0x12, 2, 0x12, 0);
  const { bytes } = await agent.post("/v1/logs", oneEmptyRecord, asProtobuf);
  expect(decode("Response", bytes).partial).toEqual({
    rejected: 1,
    message: expect.stringContaining("session.id"),
  });
});

it("puts a new session in the project that is named, if the credential has it", async () => {
  const send = (n: number, project: string) =>
    agent.post("/v1/traces", traces(span(n, 1, 0)), { headers: { "trajectory-project": project } });
  await send(3, "data");
  expect((await agent.get(`/v1/sessions/trace-${traceId(3)}`)).body.project).toBe("data");
  expect((await send(4, "payroll")).status).toBe(403);
});

it("masks secrets, and keeps all of a result past the event limit", async () => {
  const key = `gh${"p_"}${"a1".repeat(18)}`;
  const attributes = inSession("large", {
    ...toolAttributes("read"),
    "gen_ai.tool.call.result": `${key} ${"x ".repeat(2_100_000)}`,
  });
  await agent.post("/v1/traces", gzipSync(JSON.stringify(traces(span(5, 1, 0, attributes)))), gzipped);
  const { data } = joinOverflow(await agent.events("large")).at(-1);
  expect(data.result === `[REDACTED:github_token] ${"x ".repeat(2_100_000)}`).toBe(true);
});

it("keeps both contents of one id, and counts the first", async () => {
  const attributes = (seq: number) =>
    keyValues({ "session.id": "twice", "event.type": "tool/call", "event.seq": seq });
  const call = (seq: number, name: string) => ({
    attributes: attributes(seq),
    body: { kvlistValue: { values: keyValues({ callId: "c1", name }) } },
  });
  for (const _ of [1, 2])
    expect((await agent.post("/v1/logs", logs(call(1, "read"), call(2, "write")))).body).toEqual({});
  expect((await agent.events("twice")).slice(2)).toMatchObject([
    { type: "tool.call", data: { tool: "read" } },
    { type: "custom", data: { name: "conflict", data: { tool: "write" } } },
  ]);
});

it("keeps a trace whole when only its last span names the conversation, across instances and retries", async () => {
  const requests = turn("late").map((args) => traces(span(6, ...args)));
  for (const request of [...requests, ...requests.toReversed()])
    expect((await instance()(request)).status).toBe(200);
  const apart = `trace-${traceId(6)}`;
  expect(await report(apart)).toMatchObject(turnReport);
  expect((await agent.get(`/v1/sessions/${apart}`)).body.title).toBe("Trace of late");
  expect((await agent.events("late")).slice(1)).toMatchObject([
    { data: { name: "trace", sessionId: apart } },
  ]);
});

it("counts once when instances race with one trace", async () => {
  const spans = turn("race", true).map((args) => span(7, ...args));
  const requests = [spans.slice(0, 2), spans.slice(2, 5), spans.slice(0, 2), spans].map((some) =>
    traces(...some),
  );
  const responses = await Promise.all(requests.map((request) => instance()(request)));
  expect(responses.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  expect(await report("race")).toMatchObject(turnReport);
});

it("answers 503 to a fault at any write, and the retry completes the batch once", async () => {
  let faults = 0;
  for (let failing = 1; faults === failing - 1; failing++) {
    let writes = 0;
    const send = instance(async ({ method }, perform) => {
      const result = await perform();
      if (method === "put" && ++writes === failing) throw new Error("the answer was lost");
      return result;
    });
    const request = traces(...turn(`fault-${failing}`).map((args) => span(100 + failing, ...args)));
    const first = await send(request);
    if (writes >= failing) faults++;
    if (first.status !== 200) expect([first.status, first.headers.get("retry-after")]).toEqual([503, "1"]);
    expect((await send(request)).status).toBe(200);
    expect(await report(`fault-${failing}`)).toMatchObject(turnReport);
  }
  expect(faults).toBeGreaterThan(2);
});
