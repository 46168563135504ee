import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { limits } from "../../src/base/limits.ts";
import { reportSchema } from "../../src/config/report.ts";
import { eventTypes } from "../../src/events/event.ts";
import { Audit } from "../../src/report/audit.ts";
import { buildReport } from "../../src/report/report.ts";
import { auditReportSchema } from "../../src/report/schema.ts";
import {
  ask,
  blocksOf,
  call,
  claim,
  decide,
  edit,
  inherited,
  marked,
  restore,
  result,
  start,
  step,
  user,
} from "./story.ts";

const reportOf = async (steps, config = {}) =>
  auditReportSchema.parse(await buildReport("s", blocksOf(marked(steps)), reportSchema.parse(config)));
const edited = (id, path) => [edit(id, path), result(`${id}r`, id)];
const ids = (rows) => rows.map(({ id }) => id);

test("counts, times and tokens", async () => {
  const usage = { input_tokens: 100, cache_read_tokens: 60, output_tokens: 7 };
  const report = await reportOf([
    step("0", "session.created"),
    { ...user("1", "hi"), timestamp: start - 500 },
    call("2", "search", { pattern: "*" }, { usage, model: "m" }),
    result("3", "2", "error", { result: "no such folder", duration_ms: 800 }),
    call("4", "search", {}),
    result("5", "4"),
    step("6", "error.occurred", { message: "overloaded", code: 529, usage: { output_tokens: 1 } }),
    step("7", "session.config_changed"),
  ]);
  expect(report).toMatchObject({
    session_id: "s",
    duration: 6500,
    user_messages: 1,
    tool_calls: 2,
    tool_results: 2,
    tool_failures: 1,
    errors: 1,
    ...usage,
    output_tokens: 8,
    failures: [{ id: "3", tool: "search", message: "no such folder" }],
    error_events: [{ code: "529", message: "overloaded" }],
    tools: [{ tool: "search", calls: 2, failures: 1, total_ms: 1800, mean_ms: 900, max_ms: 1000 }],
    models: [
      { model: "m", ...usage },
      { model: null, output_tokens: 1 },
    ],
  });
});

describe("files", () => {
  const patch =
    "*** Begin Patch\n*** Add File: a b.md\n+*** Add File: no\n*** Update File: c\r\n*** Move to: d\n*** End Patch";
  const patched = ["a b.md", "c", "d"];

  test.each([
    ["file_edit", { path: "a" }, ["a"]],
    ["file_edit", { action: "read", path: "a" }, []],
    ["Write", { file_path: "a" }, ["a"]],
    ["NotebookEdit", { notebook_path: "a" }, ["a"]],
    ["Read", { file_path: "a" }, []],
    ["edit", '{"file_path":"a"}', ["a"]],
    ["str_replace_editor", { command: "create", path: "a" }, ["a"]],
    ["str_replace_editor", { command: "view", path: "a" }, []],
    ["apply_patch", patch, patched],
    ["apply_patch", { input: patch }, patched],
    ["shell", { command: ["apply_patch", patch] }, patched],
    ["shell", { command: ["bash", "-lc", `apply_patch <<'EOF'\n${patch}\nEOF\n`] }, patched],
    ["deploy", { targets: ["z", "y"] }, ["y", "z"]],
  ])("%s %j", async (tool, params, files) => {
    const config = { writing_tools: [{ tool: "deploy", path_params: ["targets"] }] };
    const report = await reportOf([call("c", tool, params), result("r", "c")], config);
    expect([report.files_modified, report.effect_unknown]).toEqual([files, []]);
  });

  test("only a success modifies; commands and unanswered writes have unknown effect", async () => {
    const steps = [
      ...[edit("failed", "a"), result("1", "failed", "error"), edit("open", "b")],
      ...[call("sh", "Bash", { command: `echo '${patch}'` }), result("2", "sh")],
      ...[call("own", "sql", "drop"), call("odd", "file_edit", null), result("3", "odd")],
      ...[result("4", "late"), edit("late", "c")],
      step("n", "custom", {
        name: "nested_call",
        tool: "write",
        params: { file_path: "d" },
        status: "success",
      }),
    ];
    const report = await reportOf(steps, { shell_tools: ["sql"] });
    expect(report).toMatchObject({ files_modified: ["c", "d"], tool_calls: 6 });
    expect(ids(report.effect_unknown)).toEqual(["open", "sh", "own", "odd"]);
  });
});

describe("approvals", () => {
  test("a request covers the next call of its tool and path, and only that one", async () => {
    const report = await reportOf([
      ...[ask("q", "a"), decide("d", "q", "allowed")],
      ...[...edited("other", "b"), ...edited("first", "a"), ...edited("second", "a")],
    ]);
    expect(report.approvals).toMatchObject([
      { tool_call_id: "first", verified: true, decided_by: "key:ada" },
    ]);
    expect(ids(report.unapproved_calls)).toEqual(["other", "second"]);
  });

  const named = ask("q", "a", { toolCallId: "c" });
  const denied = claim("d", "q", "denied");
  test.each([
    ["before the call", [named, denied, ...edited("c", "a")]],
    ["between call and result", [edit("c", "a"), named, denied, result("r", "c")]],
    ["after the result", [...edited("c", "a"), named, denied]],
    ["before its request", [denied, named, ...edited("c", "a")]],
    ["that names no call", [ask("q", "a"), denied, ...edited("c", "a")]],
    [
      "that a claim contradicts",
      [named, decide("d", "q", "denied"), claim("x", "q", "allowed"), ...edited("c", "a")],
    ],
    ["that was restored away", [ask("q", "a"), denied, restore("x", "q"), ...edited("c", "a")]],
    ["allowed only afterwards", [named, denied, ...edited("c", "a"), claim("x", "q", "allowed")]],
  ])("a denial %s", async (_, steps) => {
    expect(await reportOf(steps)).toMatchObject({
      files_modified: ["a"],
      ran_despite_denial: ["a"],
      approvals_denied: 1,
    });
  });

  test("denied, asked again and allowed is in order", async () => {
    const steps = [ask("q", "a"), denied, ask("q2", "a"), claim("d2", "q2", "allowed"), ...edited("c", "a")];
    expect(await reportOf(steps)).toMatchObject({ ran_despite_denial: [], unapproved_calls: [] });
  });

  test("tells verified from claimed, a person from a rule, and what is pending", async () => {
    const report = await reportOf([
      ...[
        ask("q", "a", { live: true }),
        claim("c", "q", "allowed", { verified: true }),
        decide("v", "q", "denied"),
      ],
      ...[
        ask("q2", "b"),
        claim("r", "q2", "allowed", { source: "rule", decidedBy: "config" }),
        ask("q3", "c"),
      ],
    ]);
    expect(report.decisions).toEqual({ verified: 1, claimed: 2, by_rule: 1, pending: 1 });
    expect(report.approvals.map((row) => [row.decision, row.verified, row.decided_by, row.source])).toEqual([
      ["allowed", false, "user", "person"],
      ["denied", true, "key:ada", "person"],
      ["allowed", false, "config", "rule"],
      ["pending", false, null, null],
    ]);
  });
});

describe("restores and forks", () => {
  const approved = [ask("q", "a"), decide("d", "q", "allowed"), edit("c", "a")];

  test("what was restored away is still listed, and permits nothing new", async () => {
    const report = await reportOf([
      ...approved,
      result("r", "c"),
      restore("x", "q"),
      ...edited("again", "a"),
    ]);
    expect(report.approvals).toMatchObject([{ decision: "allowed", restored_away: true, tool_call_id: "c" }]);
    expect(report.files).toMatchObject([{ path: "a", modified: 2, unapproved: 1 }]);
    expect(ids(report.unapproved_calls)).toEqual(["again"]);
  });

  test("after a restore, the request belongs to the next call again", async () => {
    const steps = [
      ...approved,
      result("r", "c"),
      restore("x", "q"),
      decide("d2", "q", "denied"),
      ...edited("c2", "a"),
    ];
    expect((await reportOf(steps)).unapproved_calls).toMatchObject([{ id: "c2", ran_despite_denial: true }]);
  });

  test("inherited events count for nothing", async () => {
    expect(await reportOf(inherited(...approved, result("r", "c", "error")))).toEqual(await reportOf([]));
    expect(await reportOf(inherited(...approved))).toEqual(await reportOf([]));
  });

  test("an inherited call that the fork answers changes the file in the fork", async () => {
    expect(await reportOf([...inherited(...approved), result("r", "c")])).toMatchObject({
      tool_calls: 0,
      tool_results: 1,
      files_modified: ["a"],
      approvals: [],
      unapproved_calls: [],
    });
  });

  test("an inherited decision covers no new call, but a new decision on an inherited request does", async () => {
    const [request, decision] = approved;
    expect(
      ids((await reportOf([...inherited(request, decision), ...edited("c", "a")])).unapproved_calls),
    ).toEqual(["c"]);
    expect(await reportOf([...inherited(request), decision, ...edited("c", "a")])).toMatchObject({
      approvals: [{ id: "d", tool: "file_edit" }],
      unapproved_calls: [],
    });
  });
});

describe("a transcript and telemetry of one session", () => {
  const account = (prefix, extra) => [
    step(`${prefix}u`, "user.message", { ...extra, usage: { input_tokens: 9 } }),
    call(`${prefix}c`, "Edit", { file_path: "a" }, { ...extra, callId: "t1" }),
    result(`${prefix}r`, `${prefix}c`, "success", extra),
    ask(`${prefix}q`, "b", { ...extra, callId: "t2" }),
    claim(`${prefix}d`, `${prefix}q`, "denied", extra),
    call(`${prefix}c2`, "Edit", { file_path: "b" }, { ...extra, callId: "t2" }),
    result(`${prefix}r2`, `${prefix}c2`, "error", extra),
  ];
  const transcript = account("t", {});
  const logs = account("l", { channel: "logs" });

  test.each([
    ["telemetry alone", logs],
    ["transcript first", [...transcript, ...logs]],
    ["telemetry first", [...logs, ...transcript]],
  ])("count once: %s", async (_, steps) => {
    expect(await reportOf(steps)).toMatchObject({
      user_messages: 1,
      tool_calls: 2,
      tool_failures: 1,
      approvals_denied: 1,
      input_tokens: 9,
      approvals: [{ id: "ld" }],
      failures: [{ tool: "Edit" }],
      files: [{ modified: 1 }, { failed: 1 }],
      tools: [{ calls: 2 }],
    });
  });
});

test("a long session's rows leave the audit before its end, and long lists say what they omit", async () => {
  const count = limits.settledItemsMax + 5;
  const steps = Array.from({ length: count }, (_, at) => edited(`c${at}`, "a")).flat();
  let emitted = 0;
  const audit = new Audit("s", reportSchema.parse({}), { file: () => emitted++ });
  for (const record of marked(steps)) audit.add(record);
  expect(emitted).toBe(5);
  audit.finish();
  expect(emitted).toBe(count);
  const report = await reportOf(steps);
  expect(report.unapproved_calls[0].id).toBe("c0");
  expect(report.unapproved_calls.length + report.omitted.unapproved_calls).toBe(count);
});

test("data of any shape gives a report whose detail adds up", async () => {
  const names = [
    "tool",
    "params",
    "toolCallId",
    "approvalId",
    "status",
    "decision",
    "usage",
    "duration_ms",
    "message",
  ];
  const value = fc.oneof(
    fc.constantFrom("e0", "e1", "e2", "error", "denied", "bash", "apply_patch", "write"),
    fc.jsonValue(),
  );
  const event = fc.tuple(
    fc.constantFrom(...eventTypes.filter((type) => !type.startsWith("session"))),
    fc.dictionary(fc.constantFrom(...names), value),
  );
  const addsUp = fc.asyncProperty(fc.array(event, { maxLength: 30, size: "max" }), async (events) => {
    const report = await reportOf(events.map(([type, data], at) => step(`e${at}`, type, data)));
    expect(report.failures).toHaveLength(report.tool_failures);
    expect(report.approvals.filter(({ decision }) => decision === "denied")).toHaveLength(
      report.approvals_denied,
    );
    expect(report.tools.reduce((sum, { calls }) => sum + calls, 0)).toBe(report.tool_calls);
  });
  await fc.assert(addsUp, { seed: 4, numRuns: 200 });
});
