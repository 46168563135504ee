import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { runExport } from "../exports/team.ts";
import type { Api } from "../support/api.ts";
import { startTestServer, type TestServer } from "../support/server.ts";
import { erase } from "./scene.ts";

let server: TestServer;
let api: Api;
beforeAll(async () => {
  server = await startTestServer({
    auth: true,
    config: { rules: [{ name: "shell", match: { tool: "bash" }, action: "ask" }] },
  });
  api = server.api;
});
afterAll(() => server.close());

describe("an erased event", () => {
  it("still counts, and turns no call into one that was allowed", async () => {
    const write = (id: string, path: string) => ({
      id,
      type: "tool.call",
      data: { tool: "write", params: { path } },
    });
    const ask = (id: string, toolCallId: string, path: string) => ({
      id,
      type: "tool.approval.requested",
      data: { ...write(id, path).data, toolCallId },
    });
    const decide = (id: string, approvalId: string, decision: string) => ({
      id,
      type: "tool.approval.resolved",
      data: { approvalId, decision },
    });
    const result = (id: string, toolCallId: string, status: string) => ({
      id,
      type: "tool.result",
      data: { toolCallId, status },
    });
    await api.append("counts", [
      ...[
        write("c1", "a"),
        ask("q1", "c1", "a"),
        decide("yes", "q1", "allowed"),
        decide("no", "q1", "denied"),
      ],
      ...[
        result("r1", "c1", "success"),
        write("c2", "b"),
        ask("q2", "c2", "another"),
        decide("ok", "q2", "allowed"),
      ],
      ...[result("r2", "c2", "success"), write("c3", "c"), result("r3", "c3", "error")],
    ]);
    await erase(api, "counts", "no", "q2", "c3", "r3");
    const report = (await api.get("/v1/sessions/counts/report")).body;
    expect(report).toMatchObject({ tool_calls: 3, tool_results: 3, approvals_requested: 2 });
    expect(report.unapproved_calls.map(({ id }) => id)).toEqual(["c1", "c2"]);
    expect(report.effect_unknown).toMatchObject([{ id: "c3", tool: "(erased)", status: "unknown" }]);
    expect(report.unjudged).toMatchObject({ erased_events: 4, missing_content: 4, unknown_decisions: 1 });
  });

  it("is named beside the counters and statistics that lack its failure and its tokens", async () => {
    const usage = { input_tokens: 7, output_tokens: 1 };
    await api.append("figures", [
      { id: "c", type: "session.created", data: { project: "figures" } },
      { id: "spent", type: "agent.message", data: { usage } },
      { id: "failed", type: "tool.result", data: { status: "error", channel: "logs" } },
    ]);
    const totals = async () => (await api.get("/v1/stats?project=figures")).body.totals;
    await vi.waitFor(
      async () => expect(await totals()).toMatchObject({ tool_failures: 1, input_tokens: 7 }),
      10_000,
    );
    expect(await totals()).not.toHaveProperty("erased_events");

    await erase(api, "figures", "spent", "failed");
    await vi.waitFor(async () => {
      expect(await totals()).toMatchObject({ tool_failures: 0, input_tokens: 0, erased_events: 2 });
      expect((await api.get("/v1/sessions/figures")).body.erasedEvents).toBe(2);
    }, 10_000);
  });

  it("is named at the top of a team's report, which no longer lists its denial", async () => {
    await api.append("audited", [
      { id: "c", type: "session.created", data: { project: "audited" } },
      { id: "q", type: "tool.approval.requested", data: { tool: "bash" } },
      { id: "no", type: "tool.approval.resolved", data: { approvalId: "q", decision: "denied" } },
    ]);
    const report = async () =>
      (await runExport(server, { format: "markdown", project: "audited" })).files["report.md"];
    expect(await report()).not.toMatch(/erased|## Denials\n\nNone/);
    await erase(api, "audited", "no");
    expect(await report()).toMatch(/1 erased event are unknown[\s\S]*## Denials\n\nNone/);
  });

  it("can be denied but not allowed, if it is a request that waits", async () => {
    const agent = await server.as("bot", "agent");
    const propose = async () =>
      (await agent.post("/v1/sessions/waits/guard", { callId: "c", tool: "bash", params: { command: "ls" } }))
        .body;
    const { approvalId } = await propose();
    await erase(api, "waits", approvalId);
    const decide = (decision: string) => api.post(`/v1/sessions/waits/approvals/${approvalId}`, { decision });
    expect([(await decide("allowed")).body.code, (await propose()).verdict]).toEqual([
      "approval_erased",
      "pending",
    ]);
    await decide("denied");
    expect((await propose()).verdict).toBe("deny");
  });
});
