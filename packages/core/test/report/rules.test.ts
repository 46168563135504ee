import { describe, expect, test } from "vitest";
import { exportFormats } from "../../src/render/formats.ts";
import { buildReport } from "../../src/report/report.ts";
import { auditReportSchema } from "../../src/report/schema.ts";
import {
  agent,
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
} from "./story.ts";

const reportOf = async (steps, tools = {}) =>
  auditReportSchema.parse(await buildReport("s", blocksOf(marked(steps)), tools));
const custom = (id, name, data) => step(id, "custom", { name, ...data });

describe("an approval binds to what was approved", () => {
  const bash = (command, more = {}) => ({ tool: "bash", params: { command, ...more } });
  const write = (path, content = "") => ({ tool: "write_file", params: { path, content } });
  const deploy = (params) => ({ tool: "deploy", params });
  const long = "echo ".repeat(500);
  const story = (asked, called, decision = "allowed") => [
    step("q", "tool.approval.requested", asked),
    decide("d", "q", decision),
    step("c", "tool.call", called),
    result("r", "c"),
  ];
  const isCovered = async (asked, called) => {
    const report = await reportOf(story(asked, called));
    return report.approvals[0].tool_call_id === "c" && report.unapproved_calls.length === 0;
  };

  // The last two say whether it is covered without a toolCallId, and with one.
  test.each([
    ["the same command", bash("ls"), bash("ls", { description: "list" }), true, true],
    ["another command", bash("ls"), bash("rm -rf build"), false, false],
    ["the same long command", bash(long), bash(long), true, true],
    ["a long command with another end", bash(`${long}a`), bash(`${long}b`), false, false],
    ["the same command in a wrapper", bash("ls"), bash(["bash", "-lc", "ls"]), true, true],
    ["arguments split otherwise", bash(["rm", "a b"]), bash(["rm", "a", "b"]), false, false],
    [
      "a command under another tool's name",
      bash("ls"),
      { tool: "exec_command", params: { cmd: "ls" } },
      false,
      true,
    ],
    ["a command, asked with no tool", { params: { command: "ls" } }, bash("ls"), false, true],
    ["another command, asked with no tool", { params: { command: "ls" } }, bash("rm x"), false, false],
    ["no params", { tool: "bash" }, bash("rm -rf build"), false, true],
    ["the same path", write("a", "1"), write("./a", "2"), true, true],
    ["another path", write("a"), write("b"), false, false],
    ["a read of that path", { tool: "read_file", params: { path: "a" } }, write("a"), false, false],
    ["params in another order", deploy({ to: { a: 1, b: 2 } }), deploy({ to: { b: 2, a: 1 } }), true, true],
    ["the params that it names", deploy({ env: "test" }), deploy({ env: "test", id: 7 }), true, true],
    ["other params", deploy({ env: "test" }), deploy({ env: "prod" }), false, false],
    ["another tool", deploy({ env: "test" }), { tool: "destroy", params: { env: "test" } }, false, false],
  ])("%s", async (_, asked, called, unnamed, named) => {
    expect(await isCovered(asked, called)).toBe(unnamed);
    expect(await isCovered({ ...asked, toolCallId: "c" }, called)).toBe(named);
  });

  test("a call that differs is listed with both texts, and cannot shed a denial", async () => {
    const asked = { ...bash("ls"), toolCallId: "c" };
    expect((await reportOf(story(asked, bash("rm -rf build")))).unapproved_calls).toMatchObject([
      { summary: "rm -rf build", requested: "ls", approval: "none", approval_verified: false },
    ]);
    expect(await reportOf(story(asked, bash("rm -rf build"), "denied"))).toMatchObject({
      calls_despite_denial: 1,
    });
  });

  test("a request still waits for its own call after another has gone by", async () => {
    const steps = [...story(bash("ls"), bash("rm -rf build")), step("ls", "tool.call", bash("ls"))];
    expect(await reportOf(steps)).toMatchObject({
      approvals: [{ tool_call_id: "ls" }],
      unapproved_calls: [{ id: "c" }],
    });
  });

  test("an unknown word allows nothing", async () => {
    expect(await reportOf(story(bash("ls"), bash("ls"), "Fine by me"))).toMatchObject({
      approvals: [{ decision: "Fine by me" }],
      unapproved_calls: [{ id: "c" }],
    });
  });
});

describe("outcomes", () => {
  const blocked = [
    call("c", "bash", { command: "rm -r cache" }),
    step("q", "tool.approval.requested", { toolCallId: "c" }),
    claim("d", "q", "Rejected", { source: "HOOK" }),
  ];

  test.each([
    ["in its result", [result("r", "c", "error", { ran: false, result: "Blocked" })]],
    [
      "in a correction",
      [
        result("r", "c", "success", { result: "Blocked" }),
        custom("o", "outcome", { toolCallId: "c", status: "error", ran: false, was: "success" }),
      ],
    ],
  ])("a call that a hook blocked is a failure and a denial by a rule, said %s", async (_, steps) => {
    expect(await reportOf([...blocked, ...steps])).toMatchObject({
      tool_results: 1,
      tool_failures: 1,
      approvals_denied: 1,
      calls_despite_denial: 0,
      decisions: { by_rule: 1 },
      failures: [{ id: "r", message: "Blocked" }],
      tools: [{ failures: 1 }],
      effect_unknown: [],
    });
  });

  test("a call that was not run changed nothing, needed no approval, and is exported as not run", async () => {
    const steps = [edit("c", "a"), result("r", "c", "Not-Run")];
    expect(await reportOf(steps)).toMatchObject({
      tool_failures: 0,
      files: [{ path: "a", modified: 0, failed: 1, unknown: 0 }],
      effect_unknown: [],
      unapproved_calls: [],
      tools: [{ failures: 0, timed: 0 }],
    });
    for (const [format, word] of [
      ["markdown", "Result: not_run"],
      ["csv", ",not_run,"],
    ]) {
      let text = "";
      for await (const part of exportFormats[format].render("s", blocksOf(marked(steps)))) text += part;
      expect(text).toContain(word);
    }
  });

  test("a command that fails after its patch may have changed the file", async () => {
    const command = "apply_patch <<EOF\n*** Begin Patch\n*** Add File: a\n*** End Patch\nEOF\nnpm test";
    expect((await reportOf([call("c", "bash", { command }), result("r", "c", "error")])).files).toMatchObject(
      [{ path: "a", failed: 0, unknown: 1 }],
    );
  });

  test("files that the log states replace those guessed, but not for a search", async () => {
    const report = await reportOf([
      ...[edit("a", "guess"), result("1", "a", "success", { files: ["/repo/a"] })],
      ...[
        call("b", "exec", "script"),
        custom("2", "outcome", { toolCallId: "b", files: ["b"] }),
        result("3", "b"),
      ],
      ...[call("c", "glob", { pattern: "*" }), result("4", "c", "success", { files: ["found"] })],
    ]);
    expect(report).toMatchObject({ files_modified: ["/repo/a", "b"], effect_unknown: [{ id: "b" }] });
  });

  test("an empty result does not hide its error", async () => {
    const steps = [edit("c", "a"), result("r", "c", "failed", { result: "", error: { message: "EACCES" } })];
    expect((await reportOf(steps)).failures).toMatchObject([{ message: "EACCES" }]);
  });

  test.each([
    ["equal times", { timestamp: start + 5 }, { timestamp: start + 5 }, {}, null],
    ["the server's times", { timestamp: 7, receivedAt: 7 }, { timestamp: 9, receivedAt: 9 }, {}, null],
    ["a measured zero", { timestamp: start + 5 }, { timestamp: start + 9 }, { duration_ms: 0 }, 0],
    ["a client's times", { timestamp: start + 5 }, { timestamp: start + 9 }, {}, 4],
  ])("the duration with %s", async (_, called, answered, data, ms) => {
    const steps = [
      { ...edit("c", "a"), ...called },
      { ...result("r", "c", "success", data), ...answered },
    ];
    expect((await reportOf(steps)).tools[0].max_ms).toBe(ms);
  });

  test("a retraction takes a copy back, and the report says that one did", async () => {
    const usage = { input_tokens: 9, output_tokens: 1 };
    const retract = (eventId, was) => custom(`x${eventId}`, "retraction", { eventId, was });
    const report = await reportOf([
      ...[edit("c", "a"), result("r", "c"), step("e", "error.occurred", { usage })],
      ...[retract("c", { type: "tool.call" }), retract("r", { type: "tool.result", status: "success" })],
      retract("e", { type: "error.occurred", usage }),
    ]);
    const { duration, unjudged, ...nothing } = await reportOf([]);
    expect(report).toMatchObject({ ...nothing, unjudged: { corrections: 3 } });
  });
});

test("tokens go to the model that the usage, the event or the config on that line names", async () => {
  const billed = (id, input_tokens, more = {}) => custom(id, "usage", { usage: { input_tokens }, ...more });
  const iterations = [
    { input_tokens: 16 },
    { input_tokens: 0, cache_creation_input_tokens: 32, model: "advisor" },
  ];
  const report = await reportOf([
    ...inherited(step("0", "session.created", { config: { model: "first" } }), billed("1", 1000)),
    ...[billed("2", 1), billed("3", 2, { model: "named" })],
    ...[step("4", "session.config_changed", { config: { model: "second" } }), billed("5", 4)],
    ...[restore("6", "2"), billed("7", 8), custom("8", "usage", { usage: { input_tokens: 16, iterations } })],
  ]);
  expect(report).toMatchObject({ input_tokens: 63, cache_write_tokens: 32 });
  expect(Object.fromEntries(report.models.map((row) => [row.model, row.input_tokens]))).toEqual({
    first: 25,
    named: 2,
    second: 4,
    advisor: 32,
  });
});

test("the report says what the log leaves open, until the config classes a tool", async () => {
  const steps = [
    ...[call("a", "frobnicate", {}), result("1", "a"), call("b", "bash", undefined), result("2", "b", "odd")],
    ...[call("c", "Task", {}), result("3", "c", "success", { subagentSessionId: "child" })],
    ...[result("4", "nobody"), step("5", "user.message", { withheld: true }), agent("6", "Done.")],
  ];
  expect(await reportOf(steps)).toMatchObject({
    unclassified_calls: [{ id: "a" }],
    unjudged: {
      unclassified_tools: ["frobnicate"],
      shell_commands: 1,
      missing_results: 1,
      missing_calls: 1,
      missing_content: 2,
      missing_usage: true,
      subagent_calls: 1,
      subagent_sessions: ["child"],
    },
  });
  expect((await reportOf(steps, { reading_tools: ["frobnicate"] })).unclassified_calls).toEqual([]);
});
