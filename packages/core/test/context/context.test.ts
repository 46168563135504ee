import fc from "fast-check";
import { expect, test } from "vitest";
import { stringifyJson } from "../../src/base/json/exact.ts";
import { buildContext, contextFormats } from "../../src/render/context/context.ts";
import { agent, ask, blocksOf, call, claim, edit, marked, result, step, user } from "../report/story.ts";
import { expectAccepted } from "./api-rules.ts";

async function contextOf(format, steps) {
  const context = await buildContext(format, blocksOf(marked(steps).map(({ record }) => record)));
  expectAccepted(context);
  return context;
}

const said = (id, callId, text, status = "success") => result(id, callId, status, { result: text });

const parallel = [
  step("0", "session.created", { config: { system: "Be brief." } }),
  user("1", "look"),
  step("2", "agent.thinking", { content: "hmm" }),
  agent("3", "Looking."),
  call("a", "read", { path: "a" }),
  call("b", "mcp.fs/read", '{"path":"b"}'),
  user("4", "hurry"),
  said("5", "b", "gone", "error"),
  said("6", "a", [{ type: "text", text: "A" }]),
  agent("7", "Done. "),
];

test("openai: parallel calls share a message, and their results come before what was said meanwhile", async () => {
  const asked = (id, name) => ({ id, type: "function", function: { name, arguments: `{"path":"${id}"}` } });
  expect((await contextOf("openai", parallel)).messages).toEqual([
    { role: "system", content: "Be brief." },
    { role: "user", content: "look" },
    { role: "assistant", content: "Looking.", tool_calls: [asked("a", "read"), asked("b", "mcp_fs_read")] },
    { role: "tool", tool_call_id: "a", content: "A" },
    { role: "tool", tool_call_id: "b", content: "Error: gone" },
    { role: "user", content: "hurry" },
    { role: "assistant", content: "Done. " },
  ]);
});

test("anthropic: the same, with the system prompt apart", async () => {
  const { system, messages } = await contextOf("anthropic", parallel);
  expect([system, messages.length]).toEqual(["Be brief.", 4]);
  expect(messages[2].content).toEqual([
    { type: "tool_result", tool_use_id: "a", content: "A" },
    { type: "tool_result", tool_use_id: "b", content: "gone", is_error: true },
    { type: "text", text: "hurry" },
  ]);
});

test("the system prompt may be a list of text blocks", async () => {
  const system = ["Be", "brief."].map((text) => ({ type: "text", text }));
  const steps = [step("0", "session.created", { config: { system } }), user("1", "hi")];
  expect((await contextOf("anthropic", steps)).system).toBe("Be\nbrief.");
});

test("a call made after a result is a new turn", async () => {
  const { messages } = await contextOf("openai", [
    edit("a", "x"),
    said("1", "a", "ok"),
    said("2", "b", "ok"),
    edit("b", "y"),
  ]);
  expect(messages.map(({ role }) => role)).toEqual(["assistant", "tool", "assistant", "tool"]);
});

test.each(contextFormats)(
  "%s: a line that ends after a call is closed, and says when it was denied",
  async (format) => {
    const steps = [
      edit("a", "x"),
      edit("b", "y"),
      ask("q", "y", { toolCallId: "b" }),
      claim("d", "q", "denied"),
    ];
    const context = await contextOf(format, steps);
    expect(context.closedCalls).toEqual(["a", "b"]);
    expect(JSON.stringify(context.messages)).toMatch(/No result was recorded.*was denied/);
  },
);

test.each(contextFormats)("%s: keeps digits and an orphan's result, and splits 200 calls", async (format) => {
  const many = Array.from({ length: 200 }, (_, at) => edit(`c:${at}`, "x"));
  const exact = step("n", "tool.call", '{"tool":"t","params":{"n":9007199254740993}}');
  const text = stringifyJson(await contextOf(format, [said("o", "nobody", "stray"), exact, ...many]));
  expect(text).toMatch(/stray.*9007199254740993/);
});

test("telemetry is left out where there is a transcript", async () => {
  const repeated = step("l", "user.message", { content: "hi", channel: "logs" });
  expect((await contextOf("openai", [repeated])).messages).toHaveLength(1);
  expect((await contextOf("openai", [repeated, user("u", "hi"), agent("a", "yes")])).messages).toHaveLength(
    2,
  );
});

test.each(contextFormats)("%s accepts any line, and every call is in it", async (format) => {
  const idOf = (at) => [`e${at}`, `call:${at}`, `${"x".repeat(60)}.${at}`][at % 3];
  const odd = fc.oneof(
    fc.constantFrom("", " \n", "x\ud83d", "\\ud83d", "a ", "工具", { "\udcb2": "\ud83d" }, []),
    fc.jsonValue(),
  );
  const data = fc.record(
    {
      content: odd,
      tool: odd,
      params: odd,
      result: odd,
      status: fc.constant("error"),
      toolCallId: fc.nat(12).map(idOf),
    },
    { requiredKeys: [] },
  );
  const event = fc.tuple(fc.constantFrom("user.message", "agent.message", "tool.call", "tool.result"), data);
  const accepted = fc.asyncProperty(fc.array(event, { maxLength: 14, size: "max" }), async (events) => {
    const { messages } = await contextOf(
      format,
      events.map(([type, each], at) => step(idOf(at), type, each)),
    );
    const calls = messages.flatMap((message) => message.tool_calls ?? message.content ?? message);
    expect(calls.filter(({ id, type }) => id || /^(?:tool-|function_)call$/.test(type))).toHaveLength(
      events.filter(([type]) => type === "tool.call").length,
    );
  });
  await fc.assert(accepted, { seed: 5, numRuns: 300 });
});

const custom = (id, name, data) => step(id, "custom", { name, ...data });
const contents = async (steps) => (await contextOf("openai", steps)).messages.map(({ content }) => content);

test("a call that was not run is an error, and an empty result gives way to its error", async () => {
  const steps = [
    ...[edit("a", "x"), edit("b", "y"), said("1", "a", "", "not_run")],
    result("2", "b", "FAILED", { result: [], error: "EACCES" }),
  ];
  expect((await contextOf("anthropic", steps)).messages.at(-1).content).toMatchObject([
    { content: "[The call was not run]", is_error: true },
    { content: "EACCES", is_error: true },
  ]);
});

test("a result is given as the model saw it, where the log says", async () => {
  const seen = custom("o", "outcome", { toolCallId: "a", seen: "No. Try again." });
  expect(await contents([edit("a", "x"), said("1", "a", "No.", "error"), seen])).toEqual([
    null,
    "No. Try again.",
  ]);
});

test("a prompt and context that were recorded late stand where the model had them", async () => {
  const steps = [
    ...[custom("row", "turn", { record: {} }), user("u", "hi"), agent("a", "yes")],
    custom("1", "context", { role: "developer", content: "Rules", before: "row" }),
    custom("2", "context", { role: "user", content: "AGENTS.md", after: "row" }),
    step("3", "session.config_changed", { config: { system: "Prompt" } }),
    step("4", "agent.message", { content: "aside", subagent: "helper" }),
  ];
  expect(await contents(steps)).toEqual(["Prompt", "Rules", "AGENTS.md", "hi", "yes"]);
  expect((await contextOf("anthropic", steps)).system).toBe("Prompt\n\nRules");
});

test("copied history is shown, and a compaction replaces what came before it", async () => {
  const copied = custom("i", "inherited", { events: [user("old", "first"), agent("kept", "second")] });
  const compaction = custom("c", "compaction", {
    messages: [{ role: "user", content: "Summary" }],
    keepFrom: "kept",
  });
  expect(await contents([copied, user("u", "third")])).toEqual(["first", "second", "third"]);
  expect(await contents([copied, compaction, user("u", "third")])).toEqual(["Summary", "second", "third"]);
});

test("events from spans are in the order of their times", async () => {
  const steps = [
    { ...agent("otlp:2", "yes"), timestamp: 2 },
    { ...user("otlp:1", "hi"), timestamp: 1 },
  ];
  expect(await contents(steps)).toEqual(["hi", "yes"]);
});
