import { auditReportSchema } from "@trajectory/core/report";
import { describe, expect, it } from "vitest";
import { codexRow, codexTurn, jsonl } from "./logs.ts";
import { recording } from "./recording.ts";

const rules = [
  { name: "no-force", match: { command: "git push .*--force" }, action: "deny" },
  { name: "deploys", match: { command: "deploy" }, action: "ask" },
  { name: "workflows", match: { path: ".github/**" }, action: "notify" },
  { name: "above", match: { path: "../**" }, action: "deny" },
  { name: "tests", match: { command: "make test" }, action: "allow" },
];
const scene = recording({ config: { rules } });

const propose = async (id, callId, tool, params, more = {}) =>
  (
    await scene.server.api.post(`/v1/sessions/${id}/guard`, {
      callId,
      tool,
      params,
      cwd: "/work/app",
      ...more,
    })
  ).body;
const bash = (id, callId, command, more = {}) => propose(id, callId, "Bash", { command }, more);
const decide = (id, { approvalId }, decision) =>
  scene.server.api.post(`/v1/sessions/${id}/approvals/${approvalId}`, { decision });
const report = async (id) => auditReportSchema.parse(await scene.report(id));
const ran = (id, tool, params, data = {}) => [
  { id, type: "tool.call", data: { tool, params, ...data } },
  { type: "tool.result", data: { toolCallId: id, status: "success", channel: data.channel } },
];
const rulesOf = (rows) => rows.map(({ id, rule }) => `${id} ${rule}`).sort();

describe("a Codex session with a guard", () => {
  const patch = "*** Begin Patch\n*** Add File: /work/app/.github/ci.yml\n+x\n*** End Patch";
  const fine = "Process exited with code 0\nOutput:\n";
  const blocked = "Command blocked by PreToolUse hook: no";
  const exec = (call_id, cmd, output) => [
    { type: "function_call", name: "exec_command", arguments: JSON.stringify({ cmd }), call_id },
    { type: "function_call_output", call_id, output },
  ];
  const importLog = async (id) => {
    const source = { subagent: { thread_spawn: { parent_thread_id: "boss" } } };
    const calls = [
      ...exec("c1", "make test", fine),
      ...exec("c2", "git push --force", blocked),
      ...exec("c3", "./deploy staging", fine),
      ...exec("c4", "./deploy production", blocked),
      { type: "custom_tool_call", name: "apply_patch", input: patch, call_id: "c5" },
      { type: "custom_tool_call_output", call_id: "c5", output: '{"metadata":{"exit_code":0}}' },
      { type: "function_call", name: "find", namespace: "mcp__docs", arguments: '{"q":"x"}', call_id: "c6" },
      { type: "function_call_output", call_id: "c6", output: "none" },
    ];
    const rows = [
      codexRow(0, "session_meta", { id, cwd: "/work/app", source }),
      ...codexTurn(1, 107, 1, calls),
    ];
    await scene.import(await scene.write(`${id}.jsonl`, jsonl(rows)));
  };
  const guard = async (id) => {
    await bash(id, "c1", "make test");
    await bash(id, "c2", "git push --force");
    await decide(id, await bash(id, "c3", "./deploy staging"), "allowed");
    await decide(id, await bash(id, "c4", "./deploy production"), "denied");
    await propose(id, "c5", "apply_patch", { command: patch });
    await propose(id, "c6", "mcp__docs__find", { q: "x" });
  };
  const counts = { tool_calls: 6, approvals_requested: 3, approvals_denied: 2 };

  it.each([
    ["guard-first", [guard, importLog]],
    ["import-first", [importLog, guard]],
    ["guard-only", [guard]],
  ])("counts each call and denial once: %s", async (id, steps) => {
    const before = await totals();
    for (const step of steps) await step(id);
    const found = await report(id);
    const unlogged = steps.length === 1 ? 6 : 0;
    expect(found).toMatchObject({
      ...counts,
      guard: { guarded: 6, unguarded: 0, not_enforced: 0, unlogged },
      decisions: { verified: 3, claimed: 0, by_rule: 1, pending: 0 },
      calls_despite_denial: 0,
    });
    expect(found.approvals.map((row) => [row.rule, row.decision, row.decided_by, row.source])).toEqual([
      ["no-force", "denied", "rule:no-force", "rule"],
      ["deploys", "allowed", "local", "person"],
      ["deploys", "denied", "local", "person"],
    ]);
    expect(found.rule_matches.map((row) => [row.rule, row.approval, row.not_run])).toEqual([
      ["tests", "none", false],
      ["no-force", "denied", true],
      ["deploys", "allowed", false],
      ["deploys", "denied", true],
      ["workflows", "none", false],
    ]);
    // A rule's allow is no approval.
    expect(found.unapproved_calls.map(({ rule }) => rule)).toEqual(["tests", "workflows"]);
    expect(found.tools.reduce((sum, { calls }) => sum + calls, 0)).toBe(6);

    const after = await totals();
    const state = (await scene.server.api.get(`/v1/sessions/${id}/state`)).body;
    expect(state.counters).toMatchObject(counts);
    expect((await scene.session(id)).counters).toMatchObject(counts);
    for (const [name, count] of Object.entries(counts)) expect(after[name] - before[name], name).toBe(count);
    if (unlogged) return;
    expect(state.config).toMatchObject({ agent: "codex", cwd: "/work/app" });
    expect(await scene.session(id)).toMatchObject({ parentId: "boss", relation: "subagent" });
  });

  it("flags the matches as not enforced when there was no guard", async () => {
    await importLog("no-guard");
    const found = await report("no-guard");
    expect(found.guard).toMatchObject({ guarded: 0, unguarded: 6, not_enforced: 4 });
    expect(rulesOf(found.not_enforced)).toEqual([
      "call:c2 no-force",
      "call:c3 deploys",
      "call:c4 deploys",
      "call:c5 workflows",
    ]);
  });
});

async function totals() {
  return (await scene.server.api.get("/v1/stats")).body.totals;
}

it("does not take a call for guarded because another was proposed under its id", async () => {
  await decide("swap", await bash("swap", "c", "./deploy staging"), "allowed");
  await scene.server.api.append("swap", ran("c", "Bash", { command: "./deploy production" }));
  expect(await report("swap")).toMatchObject({
    tool_calls: 2,
    guard: { guarded: 1, unlogged: 1, unguarded: 1 },
    not_enforced: [{ id: "c", rule: "deploys", approval: "none" }],
  });
});

it("counts the guard's denial apart from the agent's own denial of another call", async () => {
  const before = await totals();
  await bash("two", "a", "git push --force");
  await scene.server.api.append("two", [
    { id: "ask", type: "tool.approval.requested", data: { tool: "Bash", callId: "b" } },
    { type: "tool.approval.resolved", data: { approvalId: "ask", decision: "denied", source: "rule" } },
  ]);
  const counts = { approvals_requested: 2, approvals_denied: 2 };
  expect(await report("two")).toMatchObject(counts);
  expect((await scene.session("two")).counters).toMatchObject(counts);
  expect((await scene.server.api.get("/v1/sessions/two/state")).body.counters).toMatchObject(counts);
  expect((await totals()).approvals_denied - before.approvals_denied).toBe(2);
});

it("counts a denial once when the call was proposed under its event's id", async () => {
  await bash("plugin", "call:a", "git push --force");
  await scene.server.api.append("plugin", [
    {
      id: "call:a",
      type: "tool.call",
      data: { tool: "Bash", params: { command: "git push --force" }, callId: "a" },
    },
    { id: "ask", type: "tool.approval.requested", data: { tool: "Bash", toolCallId: "call:a", callId: "a" } },
    { type: "tool.approval.resolved", data: { approvalId: "ask", decision: "denied", source: "rule" } },
  ]);
  expect((await report("plugin")).approvals_denied).toBe(1);
  expect((await scene.session("plugin")).counters.approvals_denied).toBe(1);
});

describe("a Codex script", () => {
  const push = 'git push "origin" --force';
  const script = (id, ...commands) =>
    ran(
      id,
      "exec",
      commands.map((cmd) => `await tools.exec_command(${JSON.stringify({ cmd })});`).join("\n"),
    );
  const flagged = async (id) => rulesOf((await report(id)).not_enforced);

  it.each(["guard", "log"])(
    "is not flagged for a call that the guard blocked, with the %s first",
    async (id) => {
      if (id === "guard") await bash(id, "inner", push);
      await scene.server.api.append(id, script("s", "ls", push));
      if (id === "log") await bash(id, "inner", push);
      expect(await report(id)).toMatchObject({ not_enforced: [], rule_matches: [{ rule: "no-force" }] });
    },
  );

  it.each([
    ["another-command", script("s", push, "./deploy")],
    ["twice", script("s", push, push)],
    ["direct-call", [...ran("inner", "exec_command", { cmd: push }), ...script("s", push)]],
  ])("is flagged if a command in it may have missed the guard: %s", async (id, events) => {
    await bash(id, "inner", push);
    await scene.server.api.append(id, events);
    expect(await flagged(id)).toEqual(["s no-force"]);
  });
});

it("pairs calls that share an id by their commands", async () => {
  for (const command of ["ls", "git push --force"]) await bash("same", "call_0", command);
  const calls = ["ls", "git push --force"].map((command, at) =>
    ran(`e${at}`, "bash", { command }, { callId: "call_0" }),
  );
  await scene.server.api.append("same", calls.flat());
  expect(await report("same")).toMatchObject({
    guard: { guarded: 2, unlogged: 0, unguarded: 0 },
    rule_matches: [{ id: "e1", ran_despite_denial: true }],
  });
});

it.each(["before", "after"])(
  "asks again for a second run of a call that is logged %s its proposal",
  async (id) => {
    const { api } = scene.server;
    const approvalIds = new Set();
    for (const run of ["first", "second", "third"]) {
      const [call, result] = ran(run, "Bash", { command: "./deploy" }, { callId: "call_0" });
      if (id === "before") await api.append(id, call);
      const asked = await bash(id, "call_0", "./deploy");
      expect(asked.verdict, run).toBe("pending");
      approvalIds.add(asked.approvalId);
      await decide(id, asked, "allowed");
      if (id === "after") await api.append(id, call);
      // Another call's result does not make a retry a second run.
      await api.append(id, ran(`other-${run}`, "Bash", { command: "./deploy" }));
      expect(await bash(id, "call_0", "./deploy")).toMatchObject({
        verdict: "allow",
        eventId: asked.eventId,
      });
      await api.append(id, result);
    }
    expect(approvalIds.size).toBe(3);
    expect((await report(id)).rule_matches.map((row) => [row.id, row.approval])).toEqual([
      ["first", "allowed"],
      ["second", "allowed"],
      ["third", "allowed"],
    ]);
  },
);

it("joins a proposal to telemetry that has no params, and keeps its command", async () => {
  await bash("otel", "c", "make test");
  await scene.server.api.append("otel", ran("t", "Bash", undefined, { callId: "c", channel: "logs" }));
  expect(await report("otel")).toMatchObject({
    tool_calls: 1,
    guard: { guarded: 1, unlogged: 0, unguarded: 0 },
    rule_matches: [{ summary: "make test", status: "success" }],
  });
});

it("takes nothing that a client posts, or a fork inherits, for a guard", async () => {
  const { eventId } = await bash("real", "c", "make test");
  const call = ran("c", "Bash", { command: "make test" });
  await scene.server.api.append("copy", [
    ...(await scene.events("real")).map((event) => ({ ...event, sessionId: null })),
    ...call,
  ]);
  await scene.server.api.post("/v1/sessions/real/fork", { afterEvent: eventId, id: "fork" });
  await scene.server.api.append("fork", call);
  for (const id of ["copy", "fork"])
    expect((await report(id)).guard, id).toMatchObject({ guarded: 0, unguarded: 1 });
});

it("does not let the agent's own word answer a rule's request", async () => {
  const { approvalId } = await bash("word", "c", "./deploy");
  const claim = { type: "tool.approval.resolved", data: { approvalId, decision: "allowed" } };
  await scene.server.api.append("word", [claim, ...ran("c", "Bash", { command: "./deploy" })]);
  expect((await report("word")).unapproved_calls).toMatchObject([{ id: "c", rule: "deploys" }]);
});

it("shows a call that ran in an outage as not guarded", async () => {
  await scene.server.api.append("down", ran("c", "Bash", { command: "git push --force" }));
  await bash("down", "c", "git push --force", { outage: { at: Date.now() } });
  expect(await report("down")).toMatchObject({
    tool_calls: 1,
    approvals_denied: 0,
    guard: { guarded: 0, unguarded: 1, outage: 1 },
    not_enforced: [{ id: "c", rule: "no-force", outage: true }],
  });
});

it("counts an unguarded call's paths from the session's working folder", async () => {
  await scene.server.api.append("paths", [
    { type: "session.created", data: { config: { cwd: "/work/app" } } },
    ...ran("in", "Write", { file_path: "/work/app/a" }),
    ...ran("out", "Write", { file_path: "/work/b" }),
  ]);
  expect(rulesOf((await report("paths")).not_enforced)).toEqual(["out above"]);
});
