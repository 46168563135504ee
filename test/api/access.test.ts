import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { apiClient, message } from "../support/api.ts";
import { movableClock, startTestServer, type TestServer } from "../support/server.ts";

const clock = movableClock();
let server: TestServer;
let admin: TestServer["api"];
let agent: Awaited<ReturnType<TestServer["as"]>>;
let rival: typeof agent;
let ana: typeof agent;
let bo: typeof agent;
beforeAll(async () => {
  server = await startTestServer({ auth: true, clock });
  admin = server.api;
  agent = await server.as("ci", "agent", ["web", "api"]);
  rival = await server.as("rival", "agent", ["web"]);
  ana = await server.as("ana", "member", ["web"]);
  bo = await server.as("bo", "member", ["web"]);
  await agent.append("work", message("a"));
});
afterAll(() => server.close());

const ask = (id: string, data = {}) => ({
  id,
  type: "tool.approval.requested",
  data: { tool: "shell", ...data },
});
const decide = (who: typeof admin, id: string, decision = "allowed") =>
  who.post(`/v1/sessions/work/approvals/${id}`, { decision });
const pending = async () =>
  (await admin.get("/v1/sessions/work/state")).body.pendingApprovals.map(({ id }) => id);

describe("a key", () => {
  it("is shown once, and stored nowhere", async () => {
    const secret = agent.key.slice(-40);
    expect((await admin.get("/v1/keys")).text).not.toContain(secret);
    const { rows } = await server.runtime.backends.control.query({ partition: "keys", limit: 100 });
    expect(JSON.stringify([rows, server.telemetry.lines, await admin.events("_trail")])).not.toContain(
      secret,
    );
    expect(rows.map(({ sort }) => sort)).toContain(agent.keyId);
  });

  it("must be whole", async () => {
    const wrong = agent.key.slice(0, -1) + (agent.key.endsWith("0") ? "1" : "0");
    const { status, headers } = await apiClient(server.url, wrong).get("/v1/me");
    expect([status, headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
  });

  it("can be replaced by another of its name, and revoked", async () => {
    const next = await server.as("ci", "agent", ["web"]);
    expect((await next.append("work", message("b"))).status).toBe(200);
    await admin.send("DELETE", `/v1/keys/${next.keyId}`);
    expect((await next.get("/v1/me")).body).toMatchObject({
      status: 401,
      detail: expect.stringContaining("revoked"),
    });
    const trail = (await admin.events("_trail")).filter(({ data }) => data.keyId === next.keyId);
    expect(trail.map(({ actor, data }) => [actor, data.name])).toEqual([
      ["key:admin", "key.created"],
      ["key:admin", "key.revoked"],
    ]);
  });

  it("expires", async () => {
    const { body } = await admin.post("/v1/keys", {
      name: "brief",
      role: "auditor",
      expiresAt: clock.now() + 60_000,
    });
    const brief = apiClient(server.url, body.key);
    expect((await brief.get("/v1/me")).body).toEqual({ actor: "key:brief", role: "auditor", projects: [] });
    clock.advance(60_001);
    expect((await brief.get("/v1/me")).body.detail).toContain("expired");
  });
});

describe("a session", () => {
  it("belongs to its creator, in the project named or else the key's first", async () => {
    expect((await agent.get("/v1/sessions/work")).body).toMatchObject({ owner: "key:ci", project: "web" });
    expect((await agent.post("/v1/sessions", { project: "api" })).body.project).toBe("api");
    expect((await agent.post("/v1/sessions", { project: "hr" })).status).toBe(403);
    expect((await agent.append("hr", { type: "session.created", data: { project: "hr" } })).status).toBe(403);
    expect((await agent.post("/v1/sessions/x/events?owner=key:ana", message("a"))).status).toBe(403);
    await admin.post("/v1/sessions/given/events?owner=key:rival&project=web", message("a"));
    expect((await rival.append("given", message("b"))).status).toBe(200);
  });

  it("is hidden from other agents, and its id is taken", async () => {
    expect((await rival.get("/v1/sessions/work")).body.code).toBe("session_not_found");
    expect((await rival.append("work", message("a"))).body).toMatchObject({
      status: 409,
      code: "session_id_taken",
    });
    expect((await rival.all("/v1/sessions", "sessions")).map(({ id }) => id)).toEqual(["given"]);
  });

  it("takes only messages from a member", async () => {
    expect((await ana.append("work", message("hello"))).status).toBe(200);
    expect((await ana.append("work", [message("again"), { type: "tool.call" }])).status).toBe(403);
    expect((await admin.events("work")).at(-1)).toMatchObject({ id: "hello", actor: "key:ana" });
  });

  it("that is a fork takes appends from its maker and its parent's owner", async () => {
    const { body } = await ana.post("/v1/sessions/work/fork", { afterEvent: "a", id: "branch" });
    expect(body).toMatchObject({ owner: "key:ana", project: "web" });
    const statuses = [];
    for (const who of [ana, agent, bo, rival])
      statuses.push((await who.append("branch", { type: "agent.message" })).status);
    expect(statuses).toEqual([200, 200, 403, 409]);
  });

  it("that only claims to be a fork grants nothing", async () => {
    await rival.append("pretender", {
      type: "session.forked",
      verified: true,
      data: { parentSessionId: "work" },
    });
    expect((await rival.get("/v1/sessions/pretender")).body).toMatchObject({
      parentId: "work",
      relation: "claimed_fork",
    });
    expect((await agent.get("/v1/sessions/pretender")).status).toBe(404);
  });
});

describe("an approval", () => {
  it("gets exactly one verified decision", async () => {
    await agent.append("work", ask("q1"));
    const results = await Promise.all([decide(ana, "q1"), decide(bo, "q1", "denied"), decide(admin, "q1")]);
    expect(results.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
    const decisions = await admin.events("work", "type=tool.approval.resolved");
    expect(decisions).toMatchObject([
      { verified: true, data: { approvalId: "q1", decidedBy: decisions[0].actor } },
    ]);
  });

  it("is never decided by whoever asked", async () => {
    await admin.append("work", ask("q2"));
    expect((await decide(admin, "q2")).body).toMatchObject({ status: 403, code: "own_request" });
    expect((await decide(agent, "q2")).status).toBe(403);
    expect((await decide(ana, "q2")).status).toBe(200);
  });

  it("is not blocked by a claim, and stays pending if an agent is waiting", async () => {
    const claim = (approvalId: string) => ({
      type: "tool.approval.resolved",
      verified: true,
      data: { approvalId, decision: "allowed" },
    });
    await agent.append("work", [ask("told"), claim("told"), ask("live", { live: true }), claim("live")]);
    expect(await pending()).toEqual(["live"]);
    for (const id of ["told", "live"]) expect((await decide(ana, id, "denied")).status).toBe(200);
    expect(await pending()).toEqual([]);
  });

  it("must be a request on the active line", async () => {
    await agent.append("work", [ask("q3"), { type: "session.restored", data: { toEvent: "a" } }]);
    expect((await decide(ana, "q3")).body.code).toBe("approval_restored_away");
    expect((await decide(ana, "a")).body.code).toBe("approval_not_found");
  });
});
