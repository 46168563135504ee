import { randomBytes } from "node:crypto";
import { connectDynamoDb, createRowStore } from "@trajectory/aws";
import { createTaskQueue } from "@trajectory/aws/sqs";
import { dayMs, hourMs } from "@trajectory/core";
import { missesMax } from "@trajectory/core/derived";
import { Jobs } from "@trajectory/core/jobs";
import { systemClock, systemRandom } from "@trajectory/core/ports";
import { afterAll, afterEach, beforeAll, expect, it } from "vitest";
import { type Deployment, deploy } from "./cloud/deployment.ts";
import { gateway } from "./cloud/gateway.ts";
import { nameOf } from "./synthesize.ts";

// One life of a deployment, told in order, with every call that a function makes checked against its policy.
// A new feature adds its step here: the last test fails for a route that no step has used.

let cloud: Deployment;
let admin: ReturnType<typeof gateway>;
let agent: ReturnType<typeof gateway>;

beforeAll(async () => {
  cloud = await deploy({ storage: { snapshots: { max_snapshots: 1 }, rotation: { max_size_mb: 0.1 } } });
  admin = gateway(cloud, (await cloud.functions["admin-key"].invoke({})).key);
  agent = gateway(cloud, (await admin.json("POST", "/v1/keys", { name: "ci", role: "agent" })).key);
});

afterEach(async () => {
  await cloud.settle();
  expect(cloud.calls.filter(({ allowed }) => !allowed)).toEqual([]);
  expect(cloud.logs.filter((line) => JSON.parse(line).level !== "INFO")).toEqual([]);
  expect(cloud.failures).toEqual([]);
});

afterAll(() => cloud.close());

const get = (path: string) => admin.json("GET", `/v1${path}`);
const post = (path: string, body: object) => admin.json("POST", `/v1${path}`, body);
const append = (id: string, events: object) => agent.json("POST", `/v1/sessions/${id}/events`, events);
const messages = (from: number, count: number) =>
  Array.from({ length: count }, (_, n) => ({
    id: `e${from + n}`,
    type: "user.message",
    data: { content: "hello" },
  }));
const largeEvent = (id: string) => ({
  id,
  type: "agent.message",
  data: { content: randomBytes(99_000).toString("hex") },
});
const did = (caller: string, action: string, on = "") =>
  cloud.calls.some((call) => call.caller === caller && call.action === action && call.resource.includes(on));

it("makes, lists and revokes keys", async () => {
  const { id } = await post("/keys", { name: "brief", role: "member" });
  expect(await admin.json("DELETE", `/v1/keys/${id}`)).toMatchObject({ revokedAt: expect.any(Number) });
  expect((await get("/keys")).keys).toHaveLength(3);
  expect(await get("/me")).toMatchObject({ role: "admin" });
});

it("appends small and large commits, and projects them", async () => {
  await agent.json("POST", "/v1/sessions", { id: "main", title: "Main" });
  for (const events of [messages(1, 1000), largeEvent("large"), messages(1001, 1000), messages(2001, 20)]) {
    await append("main", events);
    await cloud.settle();
  }
  expect((await append("main", messages(1, 1))).events).toEqual([{ id: "e1", seq: 2, duplicate: true }]);
  for (const sort of ["updated", "created", "size"])
    expect((await get(`/sessions?sort=${sort}`)).sessions).toMatchObject([{ id: "main", eventCount: 2022 }]);
  expect(await get("/sessions/main/snapshots")).toMatchObject({ snapshots: [{ seq: 2020 }] });
  expect(await get("/sessions/main/snapshots/2020")).toMatchObject({ seq: 2020 });
  expect([did("api", "s3:PutObject", "/commits/"), did("project", "s3:PutObject", "/ids/")]).toEqual([
    true,
    true,
  ]);
});

it("goes on making admin keys once the trail has snapshots", async () => {
  for (let n = 0; n < 12; n++) await post("/keys", { name: `key-${n}`, role: "agent" });
  await cloud.settle();
  const { key } = await cloud.functions["admin-key"].invoke({});
  expect(await gateway(cloud, key).json("GET", "/v1/me")).toMatchObject({ role: "admin" });
});

it("reads, reports on and exports a session", async () => {
  expect(await get("/sessions/main/events/large")).toMatchObject({ seq: 1002 });
  expect(await get("/sessions/main/report")).toMatchObject({ user_messages: 2020 });
  expect(await get("/sessions/main/state?at=e5")).toMatchObject({ seq: 6 });
  expect((await get("/sessions/main/context?format=openai&at=e1")).messages).toHaveLength(1);
  expect(await get("/sessions/main/export?format=json&store=true")).toHaveLength(2022);
});

it("forks, restores and decides", async () => {
  expect(await post("/sessions/main/fork", { afterEvent: "e1001", id: "fork" })).toMatchObject({
    parentId: "main",
  });
  await post("/sessions/fork/restore", { toEvent: "e3" });
  await append("fork", { id: "ask", type: "tool.approval.requested", data: { tool: "bash" } });
  await cloud.settle();
  expect((await get("/sessions?parent=main")).sessions).toMatchObject([{ id: "fork" }]);
  expect((await get("/approvals")).approvals).toMatchObject([{ id: "ask" }]);
  await post("/sessions/fork/approvals/ask", { decision: "allowed" });
});

it("guards a call, and knows who listens", async () => {
  const call = { callId: "c1", tool: "bash", params: { command: "ls" } };
  expect(await agent.json("POST", "/v1/sessions/fork/guard", call)).toMatchObject({ verdict: "allow" });
  await agent.json("PUT", "/v1/sessions/fork/listener", { holder: "holder-1", agent: "dsh" });
  expect((await get("/sessions/fork/listener")).listener).toMatchObject({ agent: "dsh" });
  expect((await agent.json("DELETE", "/v1/sessions/fork/listener?holder=holder-1")).listener).toBeNull();
});

it("forks and exports in the worker", async () => {
  // The api function starts these jobs only for a session of hundreds of megabytes, so here they are started as it would.
  const connection = {
    endpoint: cloud.endpoint,
    region: "us-east-1",
    credentials: { accessKeyId: "api", secretAccessKey: "dummy" },
  };
  const named = (path) => nameOf(cloud.stack.named(path).id);
  const control = createRowStore(connectDynamoDb(connection), named("Tablescontrol"));
  const queue = createTaskQueue((name) => named(`Queues${name}`), connection);
  const jobs = new Jobs({ control, queue, clock: systemClock, random: systemRandom });

  const fork = { parentId: "main", afterEvent: "e2000", sessionId: "slow-fork", eventId: "forked" };
  const forking = await jobs.start("session.fork", fork, "key:admin");
  const exporting = await jobs.start(
    "session.file",
    { sessionId: "main", request: { kind: "report" } },
    "key:admin",
  );
  expect(await get(`/jobs/${forking.id}/result`)).toMatchObject({ id: "slow-fork" });
  expect(await get(`/jobs/${exporting.id}/result`)).toMatchObject({ session_id: "main" });
  expect(await get(`/jobs/${exporting.id}`)).toMatchObject({ status: "succeeded" });
});

it("takes OTLP", async () => {
  const start = BigInt(Date.now()) * 1_000_000n;
  const attributes = Object.entries({
    "session.id": "otlp",
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "search",
  }).map(([key, stringValue]) => ({ key, value: { stringValue } }));
  const span = {
    traceId: "1".repeat(32),
    spanId: "2".repeat(16),
    name: "search",
    startTimeUnixNano: `${start}`,
    endTimeUnixNano: `${start}`,
    attributes,
  };
  await post("/traces", { resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] });
  await post("/logs", { resourceLogs: [] });
  expect((await get("/sessions/otlp/events?type=tool.call")).events).toHaveLength(1);
});

it("seals on its schedule, and proves", async () => {
  await cloud.runSchedule("seal");
  expect([did("seal", "kms:Sign"), did("seal", "s3:PutObject", "checkpoints")]).toEqual([true, true]);
  const { size, checkpoint } = await get("/ledger");
  expect(await (await admin.follow("GET", "/v1/ledger/checkpoint")).text()).toBe(checkpoint);
  expect((await get("/ledger/leaves")).leaves).toHaveLength(size);
  expect(await get("/sessions/main/proof")).toMatchObject({ sealed: { seq: 2022 } });
  for (const path of ["/ledger/inclusion?index=0", "/ledger/consistency?from=1", "/sessions/main/leaves"])
    await get(path);
});

it("exports on request and on its schedule, and has statistics", async () => {
  for (const format of ["csv", "bundle"]) {
    const { id } = await post("/exports", { format });
    await cloud.settle();
    expect(await get(`/exports/${id}`)).toMatchObject({ status: "succeeded" });
  }
  await cloud.runSchedule("export");
  expect((await get("/exports")).exports).toHaveLength(2);
  expect((await get("/exports/scheduled")).files).not.toEqual([]);
  expect((await get("/stats")).totals).toMatchObject({ user_messages: 2020 });
});

it("rotates and trims on its schedule", async () => {
  for (let round = 0; round < 2; round++) {
    await cloud.passTime(2 * hourMs);
    await cloud.runSchedule("lifecycle");
  }
  expect([did("lifecycle", "s3:PutObject", "/segments/"), did("lifecycle", "dynamodb:DeleteItem")]).toEqual([
    true,
    true,
  ]);
  expect((await get("/sessions/main/events?limit=1")).events).toMatchObject([{ seq: 1 }]);
});

it("has rolled up the statistics, and finds an agent's sessions in the scope index", async () => {
  expect((await get("/stats")).totals).toMatchObject({ user_messages: 2020 });
  for (let n = 0; n <= missesMax; n++) await post("/sessions", { id: `other-${n}` });
  expect((await agent.json("GET", "/v1/sessions")).sessions).toContainEqual(
    expect.objectContaining({ id: "main" }),
  );
});

it("archives, and wakes a session on an append", async () => {
  await cloud.passTime(31 * dayMs);
  await cloud.runSchedule("lifecycle");
  expect(await get("/sessions/fork")).toMatchObject({ status: "archived" });
  await append("fork", largeEvent("awake"));
  await cloud.runSchedule("seal");
  expect(await get("/sessions/fork")).toMatchObject({ status: "active" });
  expect(await post("/archive", { olderThanMs: 0 })).toMatchObject({ failed: [] });
});

it("archives one session, searches the archive, prices, and reviews access", async () => {
  expect(await post("/sessions/otlp/archive", {})).toMatchObject({ failed: [] });
  expect(await get("/sessions/otlp/clean")).toMatchObject({ id: "otlp" });
  let page = { hits: [], nextCursor: "" };
  while (page.hits.length === 0 && page.nextCursor !== null)
    page = await get(`/search?q=hello&limit=1&cursor=${page.nextCursor}`);
  expect(page.hits).toMatchObject([{ sessionId: "main" }]);
  expect(await get("/sessions/main/cost")).toMatchObject({ cost_usd: null });
  expect((await get("/access")).keys).toContainEqual(expect.objectContaining({ name: "ci" }));
});

it("holds, and purges once the hold is lifted", async () => {
  const sessions = [{ id: "main", seq: 2022 }];
  await admin.json("PUT", "/v1/sessions/main/hold", {});
  expect((await get("/clean")).sessions).toContainEqual(
    expect.objectContaining({ id: "main", spared: "hold" }),
  );
  expect((await get("/sessions/main/hold")).holds).toHaveLength(1);
  await admin.json("DELETE", "/v1/sessions/main/hold");
  expect(await post("/clean", { sessions })).toMatchObject({ purged: ["main"], failed: [] });
  await cloud.passTime(2 * hourMs);
  await post("/jobs", { kind: "lifecycle" });
  expect((await admin.send("GET", "/v1/sessions/main")).status).toBe(410);
  expect(did("lifecycle", "s3:DeleteObjectVersion", "/main/")).toBe(true);
  expect(did("lifecycle", "s3:PutObject", "/scheduled/")).toBe(true);
});

it("erases an event, and later its stored copies", async () => {
  const { events } = await post("/erasures/search", { text: "awake" });
  const sessions = [{ sessionId: events[0].sessionId, eventIds: [events[0].eventId, "e1"] }];
  expect((await post("/erasures/preview", { sessions })).sessions).toHaveLength(2);
  const { id } = await post("/erasures", { sessions, reason: "asked" });
  await cloud.settle();
  await cloud.passTime(2 * hourMs);
  await cloud.runSchedule("lifecycle");
  expect(await get(`/erasures/${id}`)).toMatchObject({ state: "removed" });
  expect((await get("/erasures")).erasures).toHaveLength(1);
  expect(did("lifecycle", "s3:PutObject", ".stubs-")).toBe(true);
});

it("has used every route", async () => {
  const { paths } = await admin.json("GET", "/openapi.json");
  const operations = Object.entries(paths).flatMap(([path, item]) =>
    path.startsWith("/v1/") ? Object.values(item) : [],
  );
  const used = new Set(cloud.logs.map((line) => JSON.parse(line).route));
  expect(operations.map(({ operationId }) => operationId).filter((id) => !used.has(id))).toEqual([]);
});
