import { afterAll, beforeAll, expect, it } from "vitest";
import { type Api, apiClient, message, messages } from "../support/api.ts";
import { startTestServer, type TestServer } from "../support/server.ts";

const callers = ["owner", "agent", "member", "outsider", "auditor", "admin"] as const;

/** What each of `callers` gets. All but the outsider, a member of another project, are in the session's project. */
type Statuses = [
  owner: number,
  agent: number,
  member: number,
  outsider: number,
  auditor: number,
  admin: number,
];

const anyone: Statuses = [200, 200, 200, 200, 200, 200];
const readers: Statuses = [200, 404, 200, 404, 200, 200];
const auditing = (ok = 200): Statuses => [403, 403, 403, 403, ok, ok];
const admins = (ok = 200): Statuses => [403, 403, 403, 403, 403, ok];
const starter: Statuses = [404, 404, 404, 404, 404, 200];
const appenders: Statuses = [200, 409, 403, 409, 403, 200];
const telemetry: Statuses = [200, 200, 200, 200, 403, 200];

const toErase = [{ sessionId: "s", eventIds: ["e8"] }];

const table: Record<string, { statuses: Statuses; body?: unknown; query?: string; open?: true }> = {
  "GET /health": { statuses: anyone, open: true },
  "GET /openapi.json": { statuses: anyone, open: true },
  "GET /v1/me": { statuses: anyone },
  "GET /v1/sessions": { statuses: anyone },
  "POST /v1/sessions": { statuses: [201, 201, 201, 403, 403, 201], body: { project: "web" } },
  "GET /v1/sessions/{id}": { statuses: readers },
  "GET /v1/sessions/{id}/events": { statuses: readers },
  "POST /v1/sessions/{id}/events": { statuses: appenders, body: { type: "custom" } },
  "GET /v1/sessions/{id}/events/{eventId}": { statuses: readers },
  "POST /v1/sessions/{id}/fork": { statuses: [201, 404, 201, 404, 403, 201], body: { afterEvent: "e1" } },
  "POST /v1/sessions/{id}/restore": { statuses: appenders, body: { toEvent: "ask" } },
  "GET /v1/sessions/{id}/snapshots": { statuses: readers },
  "GET /v1/sessions/{id}/snapshots/{seq}": { statuses: readers },
  "GET /v1/sessions/{id}/export": { statuses: readers },
  "GET /v1/sessions/{id}/report": { statuses: readers },
  "GET /v1/sessions/{id}/cost": { statuses: readers },
  "GET /v1/sessions/{id}/state": { statuses: readers },
  "GET /v1/sessions/{id}/context": { statuses: readers },
  "GET /v1/sessions/{id}/proof": { statuses: readers },
  "GET /v1/sessions/{id}/leaves": { statuses: readers },
  "POST /v1/sessions/{id}/guard": { statuses: appenders, body: { callId: "c", tool: "ls" } },
  "GET /v1/sessions/{id}/listener": { statuses: readers },
  // The owner listens first, so the admin is let in only to hear that.
  "PUT /v1/sessions/{id}/listener": {
    statuses: [200, 404, 403, 404, 403, 409],
    body: { holder: "h", agent: "a" },
  },
  "DELETE /v1/sessions/{id}/listener": { statuses: [200, 404, 200, 404, 403, 200], query: "?holder=h" },
  "GET /v1/approvals": { statuses: anyone },
  // The member decides first, so the admin is let in only to hear that.
  "POST /v1/sessions/{id}/approvals/{eventId}": {
    statuses: [403, 404, 200, 404, 403, 409],
    body: { decision: "allowed" },
  },
  "PUT /v1/sessions/{id}/hold": { statuses: auditing() },
  "GET /v1/sessions/{id}/hold": { statuses: auditing() },
  "DELETE /v1/sessions/{id}/hold": { statuses: auditing() },
  "POST /v1/archive": { statuses: admins(202), body: { olderThanMs: 1e9 } },
  "GET /v1/sessions/{id}/clean": { statuses: admins(409) },
  "POST /v1/sessions/{id}/archive": { statuses: admins(202) },
  "GET /v1/access": { statuses: auditing() },
  "GET /v1/clean": { statuses: admins() },
  "POST /v1/clean": { statuses: admins(202), body: { sessions: [{ id: "absent", seq: 1 }] } },
  "POST /v1/erasures": { statuses: admins(201), body: { sessions: toErase, reason: "asked" } },
  "POST /v1/erasures/preview": { statuses: admins(), body: { sessions: toErase } },
  "POST /v1/erasures/search": { statuses: admins(), body: { text: "e2" } },
  "GET /v1/erasures": { statuses: auditing() },
  "GET /v1/erasures/{id}": { statuses: auditing() },
  "GET /v1/keys": { statuses: admins() },
  "POST /v1/keys": { statuses: admins(201), body: { name: "new", role: "agent" } },
  "DELETE /v1/keys/{id}": { statuses: admins() },
  "POST /v1/jobs": { statuses: admins(202), body: { kind: "seal" } },
  "GET /v1/jobs/{id}": { statuses: starter },
  "GET /v1/jobs/{id}/result": { statuses: starter },
  "GET /v1/ledger": { statuses: anyone },
  "GET /v1/ledger/checkpoint": { statuses: anyone },
  "GET /v1/ledger/inclusion": { statuses: anyone, query: "?index=0" },
  "GET /v1/ledger/consistency": { statuses: anyone, query: "?from=1" },
  "GET /v1/ledger/leaves": { statuses: auditing() },
  "POST /v1/exports": { statuses: auditing(202), body: { format: "markdown" } },
  "GET /v1/exports": { statuses: auditing() },
  "GET /v1/exports/scheduled": { statuses: auditing() },
  "GET /v1/exports/{id}": { statuses: auditing() },
  "GET /v1/search": { statuses: anyone, query: "?q=e1" },
  "GET /v1/stats": { statuses: anyone },
  "POST /v1/traces": { statuses: telemetry, body: { resourceSpans: [] } },
  "POST /v1/logs": { statuses: telemetry, body: { resourceLogs: [] } },
};

let server: TestServer;
let clients: Record<(typeof callers)[number], Api>;
let revoked: Awaited<ReturnType<TestServer["as"]>>;
let ids: Record<string, string>;

beforeAll(async () => {
  server = await startTestServer({ auth: true });
  const admin = server.api;
  clients = {
    owner: await server.as("owner", "agent", ["web"]),
    agent: await server.as("agent", "agent", ["web"]),
    member: await server.as("member", "member", ["web"]),
    outsider: await server.as("outsider", "member", ["ops"]),
    auditor: await server.as("auditor", "auditor"),
    admin,
  };
  revoked = await server.as("revoked", "admin");
  await admin.send("DELETE", `/v1/keys/${revoked.keyId}`);
  await clients.owner.append("s", [...messages("e", 8), { id: "ask", type: "tool.approval.requested" }]);
  const erasure = await admin.post("/v1/erasures", { sessions: toErase, reason: "asked" });
  await server.runtime.projector.project("s");
  const job = await admin.post("/v1/jobs", { kind: "seal" });
  await admin.finish(job);
  ids = {
    sessions: "s",
    keys: revoked.keyId,
    jobs: job.body.id,
    erasures: erasure.body.id,
    exports: (await admin.post("/v1/exports", { format: "json" })).body.id,
  };
});
afterAll(() => server.close());

it("has a row for every route of the OpenAPI document, and for no other", async () => {
  const { paths } = (await apiClient(server.url).get("/openapi.json")).body;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(Object.keys(table).sort()).toEqual(routes.sort());
});

it("shows each caller only what it may read in lists and statistics, and the trail only to auditors and admins", async () => {
  for (const [position, name] of callers.entries()) {
    const { get } = clients[name];
    const seen = [
      (await get("/v1/sessions")).body.sessions.length,
      (await get("/v1/approvals")).body.approvals.length,
      (await get("/v1/stats")).body.totals.sessions,
    ];
    expect(seen, name).toEqual(readers[position] === 200 ? [1, 1, 1] : [0, 0, 0]);
    expect((await get("/v1/sessions/_trail/events")).status, name).toBe(
      auditing()[position] === 200 ? 200 : 404,
    );
  }
  expect((await clients.auditor.append("own", message("a"))).status).toBe(403);
});

it.each(Object.entries(table))("%s", async (route, { statuses, body, query = "", open }) => {
  const [method, template] = route.split(" ");
  const path =
    template.replace("{id}", ids[template.split("/")[2]]).replace("{eventId}", "ask").replace("{seq}", "10") +
    query;
  const found = [];
  for (const client of [apiClient(server.url), revoked, ...callers.map((name) => clients[name])])
    found.push((await client.send(method, path, body)).status);
  expect(found).toEqual([...(open ? [200, 200] : [401, 401]), ...statuses]);
});
