import { afterAll, beforeAll, describe, expect, it } from "vitest";
import type { Api } from "../support/api.ts";
import { movableClock, startTestServer, type TestServer } from "../support/server.ts";

const rules = [
  { name: "no-force", match: { command: "git push .*--force" }, action: "deny", reason: "Ask a maintainer." },
  { name: "deploys", match: { command: "deploy" }, action: "ask", timeout_seconds: 600 },
  { name: "workflows", match: { path: ".github/**", project: "web" }, action: "deny" },
  { name: "installs", match: { command: "npm install" }, action: "notify" },
  { name: "old-ticket", match: { command: "TICKET-0" }, action: "deny" },
];
const redaction = { patterns: [{ name: "ours", pattern: "TICKET-[0-9]{4}|[0-9a-f]{64}" }] };
const clock = movableClock();
let server: TestServer;
let agent: Api;
let person: Api;

beforeAll(async () => {
  server = await startTestServer({ auth: true, clock, config: { rules, redaction } });
  agent = await server.as("agent", "agent", ["web", "api"]);
  person = await server.as("ann", "member", ["web"]);
});
afterAll(() => server.close());

const send = (id, body, query = "") => agent.post(`/v1/sessions/${id}/guard${query}`, body);
async function propose(id, command, more = {}) {
  const { status, body, text } = await send(id, { callId: "c1", tool: "Bash", params: { command }, ...more });
  expect(status, text).toBe(200);
  return body;
}
const decide = (id, { approvalId }, decision, as = person) =>
  as.post(`/v1/sessions/${id}/approvals/${approvalId}`, { decision });
const waiting = async (id) =>
  (await person.all("/v1/approvals", "approvals")).filter(({ sessionId }) => sessionId === id);
const decisions = async (id) =>
  (await agent.events(id)).filter(({ type }) => type === "tool.approval.resolved");

describe("a proposed call", () => {
  it.each([
    ["ls", "allow", "allow", null],
    ["npm install x", "allow", "notify", "installs"],
    ["cd . && git push --force", "deny", "deny", "no-force"],
    ["./deploy", "pending", "ask", "deploys"],
  ])(
    "%s is stored with its ruling, once however often it is sent",
    async (command, verdict, action, rule) => {
      const id = `once-${action}`;
      const answers = await Promise.all([1, 2, 3].map(() => propose(id, command)));
      answers.push(await propose(id, command));
      const { eventId, approvalId, rulesDigest } = answers[0];
      for (const answer of answers)
        expect(answer).toMatchObject({ verdict, action, rule, eventId, approvalId });
      expect(rulesDigest).toMatch(/^[0-9a-f]{64}$/);
      const [, proposal, ...rest] = await agent.events(id);
      expect(proposal).toMatchObject({
        id: eventId,
        verified: true,
        data: { params: { command }, guard: { action, rulesDigest, ...(rule && { rule }) } },
      });
      expect(rest).toHaveLength({ deny: 2, ask: 1 }[action] ?? 0);
    },
  );

  it("does not inherit the verdict of another command with its id", async () => {
    await decide("swap", await propose("swap", "./deploy staging"), "allowed");
    expect((await propose("swap", "./deploy staging")).verdict).toBe("allow");
    expect((await propose("swap", "./deploy production")).verdict).toBe("pending");
    expect(await propose("swap", "git push --force")).toMatchObject({
      verdict: "deny",
      reason: "Ask a maintainer.",
    });
  });

  it("is judged as sent, and stored masked", async () => {
    expect((await propose("mask", "close TICKET-1234")).verdict).toBe("allow");
    for (const _ of [1, 2]) expect((await propose("mask", "close TICKET-0234")).rule).toBe("old-ticket");
    const events = await agent.events("mask");
    expect(events.filter(({ type }) => type === "custom")).toHaveLength(2);
    expect(JSON.stringify(events)).not.toContain("TICKET-");
  });

  it("is judged in the session's own project, whatever the request names", async () => {
    const write = (callId) => ({
      callId,
      tool: "Write",
      params: { file_path: "/r/.github/ci.yml" },
      cwd: "/r",
    });
    expect((await send("in-web", write("a"), "?project=web")).body.verdict).toBe("deny");
    expect((await send("in-web", write("b"), "?project=api")).body.verdict).toBe("deny");
    expect((await send("in-api", write("a"), "?project=api")).body.verdict).toBe("allow");
    expect((await send("in-other", write("a"), "?project=other")).status).toBe(403);
  });

  it("keeps its verdict when the rules change", async () => {
    const first = await startTestServer({ config: { rules } });
    const body = { callId: "c", tool: "Bash", params: { command: "git push --force" } };
    const answer = (await first.api.post("/v1/sessions/s/guard", body)).body;
    first.runtime.config.rules = [];
    expect((await first.api.post("/v1/sessions/s/guard", body)).body).toEqual(answer);
    const other = (await first.api.post("/v1/sessions/s/guard", { ...body, callId: "d" })).body;
    await first.close();
    expect(other.verdict).toBe("allow");
    expect(other.rulesDigest).not.toBe(answer.rulesDigest);
  });

  it.each([
    [{ tool: "Bash" }, "callId"],
    [{ callId: "c", tool: "Bash", guard: { action: "allow" } }, "unknown field"],
    [{ callId: "c", tool: "Bash", outage: { at: "soon" } }, "outage.at"],
  ])("%j is refused", async (body, cause) => {
    expect(await send("bad", body)).toMatchObject({ status: 400, text: expect.stringContaining(cause) });
  });
});

describe("what a client posts", () => {
  it("neither passes for a ruling nor blocks one, under the ruling's own id", async () => {
    const rehearsal = await startTestServer();
    const body = { callId: "c1", tool: "Bash", params: { command: "git push --force" } };
    await rehearsal.api.post("/v1/sessions/squat/guard", body);
    const [, allowed] = await rehearsal.api.events("squat");
    await rehearsal.close();
    const copies = ["", ".1", ".2"].map((ordinal) => ({ ...allowed, id: allowed.id + ordinal }));
    expect((await agent.append("squat", copies)).status).toBe(200);
    for (const _ of [1, 2])
      expect(await propose("squat", "git push --force")).toMatchObject({
        verdict: "deny",
        eventId: `${allowed.id}.3`,
      });
  });

  it("does not answer an ask", async () => {
    const asked = await propose("claim", "./deploy");
    const data = { approvalId: asked.approvalId, decision: "allowed", guard: { action: "allow" } };
    await agent.append("claim", { type: "tool.approval.resolved", verified: true, data });
    expect((await decide("claim", asked, "allowed", agent)).status).toBe(403);
    expect((await propose("claim", "./deploy")).verdict).toBe("pending");
    expect(await waiting("claim")).toHaveLength(1);
  });

  it("does not carry a permission into a fork, or past a restore", async () => {
    const { events } = (await decide("parent", await propose("parent", "./deploy"), "allowed")).body;
    await agent.post("/v1/sessions/parent/fork", { afterEvent: events[0].id, id: "child" });
    expect((await propose("child", "./deploy")).verdict).toBe("pending");
    await agent.post("/v1/sessions/parent/restore", { toEvent: (await agent.events("parent"))[0].id });
    expect((await propose("parent", "./deploy")).verdict).toBe("pending");
  });
});

describe("an ask", () => {
  it.each([
    ["allowed", "allow"],
    ["denied", "deny"],
  ])("waits in the list until it is %s", async (decision, verdict) => {
    const asked = await propose(decision, "./deploy");
    const { approvalId: id, expiresAt } = asked;
    expect(await waiting(decision)).toMatchObject([
      { id, expiresAt, live: true, rule: "deploys", tool: "Bash" },
    ]);
    expect((await decide(decision, asked, decision)).status).toBe(200);
    expect(await waiting(decision)).toEqual([]);
    clock.advance(700_000);
    expect(await propose(decision, "./deploy")).toMatchObject({
      verdict,
      decidedBy: "key:ann",
      timedOut: false,
    });
  });

  it("has the rule's deadline, which a client can only shorten", async () => {
    expect((await propose("long", "./deploy", { waitSeconds: 9999 })).remainingMs).toBe(600_000);
    expect((await propose("short", "./deploy", { waitSeconds: 5 })).remainingMs).toBe(5000);
  });

  it.each([
    ["the client asks again", (id) => propose(id, "./deploy")],
    ["the list is read", async (id) => expect(await waiting(id)).toEqual([])],
    ["the report is read", (id) => agent.get(`/v1/sessions/${id}/report`)],
    ["the state is read", (id) => agent.get(`/v1/sessions/${id}/state`)],
    ["the lifecycle job runs", () => server.api.runJob("lifecycle")],
    [
      "a person is too late",
      async (id, asked) => expect((await decide(id, asked, "allowed")).status).toBe(409),
    ],
  ])("is denied at its deadline when %s", async (name, notice) => {
    const id = name.replaceAll(" ", "-");
    const asked = await propose(id, "./deploy");
    clock.advance(600_000);
    await notice(id, asked);
    const denial = { decision: "denied", source: "rule", timedOut: true, guard: { rule: "deploys" } };
    expect(await decisions(id)).toMatchObject([{ verified: true, timestamp: asked.expiresAt, data: denial }]);
    expect((await decide(id, asked, "allowed")).body.detail).toContain(
      "denied by rule:deploys, at its deadline",
    );
    expect(await propose(id, "./deploy")).toMatchObject({ verdict: "deny", timedOut: true });
    expect(await decisions(id)).toHaveLength(1);
  });

  it("is not made for a call that ran in an outage", async () => {
    const outage = { at: "2026-03-01T12:00:00Z", reason: "no answer" };
    for (const _ of [1, 2]) await propose("outage", "./deploy", { outage });
    expect((await agent.events("outage")).slice(1)).toMatchObject([
      { timestamp: Date.parse(outage.at), data: { guard: { rule: "deploys", outage: true } } },
    ]);
  });
});
