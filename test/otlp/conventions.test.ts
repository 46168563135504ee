/** One small input for each way in which instrumentations write a span. */
import { describe, expect, it } from "vitest";
import { said, steps, stored, sum } from "./mapping.ts";
import {
  anyValue,
  keyValues,
  logs,
  nanos,
  span,
  spanId,
  tokens,
  toolAttributes,
  traceId,
  traces,
} from "./telemetry.ts";

const json = JSON.stringify;
const events = (...list) => ({
  events: list.map(([name, attributes]) => ({ name, attributes: keyValues(attributes) })),
});
const one = (attributes, fields = {}) => stored(traces(span(1, 1, 0, attributes, fields)));
const toolMessage = (kwargs) => ({
  lc: 1,
  type: "constructor",
  id: ["langchain_core", "messages", "ToolMessage"],
  kwargs,
});

const system = { role: "system", content: "Be brief." };
const user = { role: "user", content: "hi" };
const openAiCall = { id: "c1", type: "function", function: { name: "search", arguments: '{"q":1}' } };
const answer = { role: "assistant", content: "hello", tool_calls: [openAiCall] };

it.each([
  [
    "Strands' span events",
    { "gen_ai.agent.system_prompt": "Be brief." },
    events(
      ["gen_ai.user.message", { content: json([{ text: "hi" }]) }],
      [
        "gen_ai.choice",
        {
          message: json([
            { text: "hello" },
            { toolUse: { toolUseId: "c1", name: "search", input: { q: 1 } } },
          ]),
        },
      ],
    ),
  ],
  [
    "the GenAI details event",
    {},
    events(
      [
        "gen_ai.client.inference.operation.details",
        {
          "gen_ai.system_instructions": json([{ type: "text", content: "Be brief." }]),
          "gen_ai.input.messages": json([user]),
        },
      ],
      ["gen_ai.client.inference.operation.details", { "gen_ai.output.messages": json([answer]) }],
    ),
  ],
  [
    "the first GenAI content events",
    {},
    events(
      ["gen_ai.content.prompt", { "gen_ai.prompt": json([system, user]) }],
      ["gen_ai.content.completion", { "gen_ai.completion": json([answer]) }],
    ),
  ],
  [
    "Semantic Kernel's events",
    {},
    events(
      ["gen_ai.system.message", { "gen_ai.event.content": json(system) }],
      ["gen_ai.user.message", { "gen_ai.event.content": json({ role: "User", content: "hi" }) }],
      ["gen_ai.choice", { "gen_ai.event.content": json({ index: 0, message: answer }) }],
    ),
  ],
  [
    "events that end with the assistant's message",
    {},
    events(
      ["gen_ai.system.message", system],
      ["gen_ai.user.message", user],
      ["gen_ai.assistant.message", { content: "hello", tool_calls: json([openAiCall]) }],
    ),
  ],
  [
    "Pydantic AI's events attribute",
    {
      events: json([
        { "event.name": "gen_ai.system.message", ...system },
        { "event.name": "gen_ai.user.message", ...user },
        { "event.name": "gen_ai.choice", message: answer },
      ]),
    },
  ],
  [
    "Logfire's request and response",
    { request_data: json({ messages: [system, user] }), response_data: json({ message: answer }) },
  ],
  [
    "Google ADK's request and response",
    {
      "gcp.vertex.agent.llm_request": json({
        config: { system_instruction: "Be brief." },
        contents: [{ role: "user", parts: [{ text: "hi" }] }],
      }),
      "gcp.vertex.agent.llm_response": json({
        content: {
          role: "model",
          parts: [{ text: "hello" }, { function_call: { name: "search", args: { q: 1 } } }],
        },
      }),
    },
  ],
  [
    "Vercel's ai.* attributes",
    {
      "ai.prompt.messages": json([system, user]),
      "ai.response.text": "hello",
      "ai.response.toolCalls": json([{ toolCallId: "c1", toolName: "search", input: '{"q":1}' }]),
    },
  ],
  [
    "OpenLLMetry's attributes, with roles in other letter cases",
    {
      "gen_ai.prompt.0.role": "SYSTEM",
      "gen_ai.prompt.0.content": "Be brief.",
      "gen_ai.prompt.1.role": " Human ",
      "gen_ai.prompt.1.content": "hi",
      "gen_ai.completion.0.content": "hello",
      "gen_ai.completion.0.tool_calls.0.name": "search",
      "gen_ai.completion.0.tool_calls.0.arguments": '{"q":1}',
    },
  ],
])("reads a model call from %s", (_name, attributes, fields) => {
  const found = one(attributes, fields);
  expect(said(found)).toEqual(["user.message hi", "agent.message hello", "tool.call search"]);
  expect(steps(found)[2].data.params).toEqual({ q: 1 });
  expect(found.find(({ data }) => data.config).data.config).toEqual({ system: "Be brief." });
});

it("reads a model call's messages from GenAI log records", () => {
  const record = (eventName: string, body) => ({
    eventName,
    traceId: traceId(1),
    spanId: spanId(1),
    timeUnixNano: nanos(0),
    body: { stringValue: json(body) },
  });
  const history = [
    record("gen_ai.user.message", { content: "earlier" }),
    record("gen_ai.assistant.message", { content: "yes" }),
  ];
  const found = stored(
    logs(...history, record("gen_ai.user.message", user), record("gen_ai.choice", { message: answer })),
  );
  expect(said(found)).toEqual(["user.message hi", "agent.message hello"]);
});

describe("a tool's span", () => {
  const named = { "gen_ai.tool.name": "search" };
  const openInference = { "openinference.span.kind": "tool", "tool.name": "search" };
  const traceloop = { "traceloop.span.kind": "tool", "traceloop.entity.name": "search" };

  it.each([
    ["Pydantic AI", { ...named, tool_arguments: '{"q":1}', tool_response: "found" }],
    ["Koog", { ...named, "input.value": '{"q":1}', "output.value": "found" }],
    [
      "an operation in another letter case",
      {
        ...toolAttributes("search", { q: 1 }),
        "gen_ai.operation.name": " Execute_Tool",
        "gen_ai.tool.call.result": '"found"',
      },
    ],
    [
      "Strands",
      named,
      events(
        ["gen_ai.tool.message", { content: '{"q":1}' }],
        ["gen_ai.choice", { message: json([{ text: "found" }]) }],
      ),
    ],
    [
      "Strands with the newer conventions",
      named,
      events([
        "gen_ai.client.inference.operation.details",
        {
          "gen_ai.input.messages": json([
            { role: "tool", parts: [{ type: "tool_call", name: "search", arguments: { q: 1 } }] },
          ]),
          "gen_ai.output.messages": json([
            { role: "tool", parts: [{ type: "tool_call_response", response: [{ text: "found" }] }] },
          ]),
        },
      ]),
    ],
    [
      "LangChain in JavaScript",
      {
        ...openInference,
        "input.value": json({ type: "tool_call", args: { q: 1 } }),
        "output.value": json({ output: toolMessage({ content: "found" }) }),
      },
    ],
    [
      "LangChain in Python",
      {
        ...openInference,
        "input.value": '{"q":1}',
        "output.value": json({ type: "tool", data: { content: "found", tool_call_id: "c1" } }),
      },
    ],
    [
      "OpenLLMetry's decorator",
      {
        ...traceloop,
        "traceloop.entity.input": json({ args: [], kwargs: { q: 1 } }),
        "traceloop.entity.output": '"found"',
      },
    ],
    [
      "OpenLLMetry on LangChain",
      {
        ...traceloop,
        "traceloop.entity.input": json({ input_str: "{'q': 1}", inputs: { q: 1 } }),
        "traceloop.entity.output": json({ output: toolMessage({ content: "found" }) }),
      },
    ],
  ])("gives the arguments and the result under %s", (_name, attributes, fields) => {
    expect(steps(one(attributes, fields)).map(({ data }) => data)).toMatchObject([
      { tool: "search", params: { q: 1 } },
      { status: "success", result: "found" },
    ]);
  });

  it.each([
    [{ "gen_ai.tool.status": " ERROR " }, {}, "error"],
    [{ "gen_ai.tool.status": "Succeeded" }, {}, "success"],
    [{ "gen_ai.tool.status": "pondering" }, {}, "unknown"],
    [{ "gen_ai.tool.success": false }, {}, "error"],
    [{ "process.exit.code": 2 }, {}, "error"],
    [{}, { status: { code: "Error" } }, "error"],
    [{ "output.value": json({ content: [], isError: true }) }, {}, "error"],
    [{ "gen_ai.tool.status": "success", "output.value": json({ isError: true }) }, {}, "error"],
    [{ "output.value": json(toolMessage({ content: "no", status: "error" })) }, {}, "error"],
    [{ "gcp.vertex.agent.tool_response": json({ error: "no such city" }) }, {}, "error"],
    [{ "output.value": json({ order: 7, status: "failed" }) }, {}, "success"],
  ])("with %j and %j ends in %s", (attributes, fields, status) => {
    expect(steps(one({ ...named, ...attributes }, fields))[1].data.status).toBe(status);
  });

  it("is a call if it has only `tool.name`, unless it says that it is of another kind", () => {
    expect(said(one({ "tool.name": "search" }))).toEqual(["tool.call search", "tool.result success"]);
    expect(steps(one({ "tool.name": "search", "openinference.span.kind": "GUARDRAIL" }))).toEqual([]);
  });

  it("is no call where it is a framework's bookkeeping", () => {
    expect(steps(one(toolAttributes("(merged tools)")))).toEqual([]);
    expect(steps(one({ "openinference.span.kind": "TOOL" }, { name: "mcp_tools" }))).toEqual([]);
  });

  it("is one call where two instrumentations each put a span around it", () => {
    const found = stored(
      traces(span(1, 2, 1, named), span(1, 1, 0, toolAttributes("search"), { endTimeUnixNano: nanos(900) })),
    );
    expect(said(found)).toEqual(["tool.call search", "tool.result success"]);
    expect(found.filter(({ data }) => data.span)).toHaveLength(2);
  });

  it("waits for approval, and has not failed, where the framework throws to pause", () => {
    const paused = {
      status: { code: 2 },
      ...events(["exception", { "exception.type": "pydantic_ai.exceptions.ApprovalRequired" }]),
    };
    expect(said(one(named, paused))).toEqual(["tool.call search", "tool.approval.requested search"]);
  });

  it.each([
    [{ startTimeUnixNano: "0", endTimeUnixNano: "0" }, null],
    [{ endTimeUnixNano: undefined }, null],
    [{ endTimeUnixNano: nanos(100) }, null],
    [{ endTimeUnixNano: String(BigInt(nanos(100)) + 250_000n) }, 0.25],
  ])("with the times %j lasted %s", (times, duration) => {
    expect(steps(one(named, times))[1].data.duration_ms).toBe(duration);
  });
});

it.each([
  [
    "cache inside the input",
    {
      ...tokens(100, 5),
      "gen_ai.usage.cache_read.input_tokens": 30,
      "gen_ai.usage.cache_creation.input_tokens": 20,
    },
    [100, 30, 20, 5],
  ],
  [
    "cache that only the total shows to be apart",
    { ...tokens(100, 5), "gen_ai.usage.cache_write_input_tokens": 20, "gen_ai.usage.total_tokens": 125 },
    [120, 0, 20, 5],
  ],
  [
    "Pydantic AI's details",
    { ...tokens(100, 5), "gen_ai.usage.details.cache_read_tokens": 30 },
    [100, 30, 0, 5],
  ],
  [
    "Semantic Kernel's names",
    { "gen_ai.response.prompt_tokens": 100, "gen_ai.response.completion_tokens": 5 },
    [100, 0, 0, 5],
  ],
  [
    "thinking inside the output",
    { ...tokens(10, 50), "ai.usage.reasoningTokens": 40, "ai.usage.totalTokens": 60 },
    [10, 0, 0, 50],
  ],
  [
    "thinking beside the output",
    { ...tokens(10, 50), "ai.usage.reasoningTokens": 40, "ai.usage.totalTokens": 100 },
    [10, 0, 0, 90],
  ],
  [
    "Anthropic's own object",
    {
      ...tokens(70, 5),
      "ai.response.providerMetadata": json({
        anthropic: {
          usage: { input_tokens: 70, cache_creation_input_tokens: 20, cache_read_input_tokens: 10 },
        },
      }),
    },
    [100, 10, 20, 5],
  ],
  [
    "Anthropic's counts in version 4 of the Vercel AI SDK",
    {
      "ai.usage.promptTokens": 70,
      "ai.response.providerMetadata": json({
        anthropic: { cacheCreationInputTokens: 20, cacheReadInputTokens: 10 },
      }),
    },
    [100, 10, 20, 0],
  ],
  [
    "Gemini's own object under Google ADK",
    {
      ...tokens(10, 5),
      "gen_ai.usage.experimental.reasoning_tokens": 40,
      "gcp.vertex.agent.llm_response": json({
        usage_metadata: {
          prompt_token_count: 10,
          candidates_token_count: 5,
          thoughts_token_count: 40,
          cached_content_token_count: 4,
        },
      }),
    },
    [10, 4, 0, 45],
  ],
  [
    "thinking that only the provider's response has, under OpenInference",
    {
      "openinference.span.kind": "LLM",
      "llm.token_count.prompt": 10,
      "llm.token_count.completion": 5,
      "output.value": json({
        usage_metadata: { prompt_token_count: 10, candidates_token_count: 5, thoughts_token_count: 40 },
      }),
    },
    [10, 0, 0, 45],
  ],
  [
    "a cache write that is smaller than the fresh input beside it",
    {
      "ai.usage.inputTokens": 100,
      "ai.response.providerMetadata": json({ anthropic: { cacheCreationInputTokens: 20 } }),
    },
    [120, 0, 20, 0],
  ],
  [
    "Google ADK's thinking beside a total that leaves it out",
    { ...tokens(10, 5), "gen_ai.usage.total_tokens": 15, "gen_ai.usage.experimental.reasoning_tokens": 40 },
    [10, 0, 0, 45],
  ],
  ["an embedding", { "ai.usage.tokens": 12 }, [12, 0, 0, 0]],
])("counts %s once", (_name, attributes, expected) => {
  const found = one(attributes);
  expect(
    ["input", "cache_read", "cache_write", "output"].map((name) => sum(found, `${name}_tokens`)),
  ).toEqual(expected);
});

it("counts usage that only the GenAI details event has", () => {
  const found = one({}, events(["gen_ai.client.inference.operation.details", tokens(10, 5)]));
  expect([sum(found, "input_tokens"), sum(found, "output_tokens")]).toEqual([10, 5]);
});

it("counts a model call whose span encloses a tool with a model call of its own", () => {
  const model = { "gen_ai.operation.name": "chat", ...tokens(10, 1) };
  const found = stored(
    traces(span(1, 3, 2, model), span(1, 2, 1, toolAttributes("ask")), span(1, 1, 0, model)),
  );
  expect(sum(found, "input_tokens")).toBe(20);
});

describe("an agent's log records", () => {
  const record = (name: string, attributes) => ({
    timeUnixNano: nanos(0),
    attributes: keyValues({ "session.id": "s", "event.name": name, ...attributes }),
  });
  const read = (name: string, attributes) => stored(logs(record(name, attributes)));

  it("make a prompt of a command that the model answers, and of no other", () => {
    const command = (command_name: string, command_source: string) =>
      said(read("claude_code.user_prompt", { prompt: "/x", command_name, command_source }));
    expect([
      command("deploy", "custom"),
      command("review", "builtin"),
      command("compact", "builtin"),
    ]).toEqual([["user.message /x"], ["user.message /x"], []]);
  });

  it.each([
    [{ success: " FALSE" }, "error"],
    [{ success: "maybe" }, "unknown"],
    [{}, "unknown"],
    [{ success: "true", output: "Wall time: 1 seconds\nProcess exited with code 3\nOutput:\nno" }, "error"],
    [
      { success: "true", output: "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\nExit code: 3" },
      "success",
    ],
  ])("with %j end in %s, after a time that is not known", (attributes, status) => {
    expect(steps(read("codex.tool_result", attributes))[1].data).toMatchObject({ status, duration_ms: null });
  });

  it.each([
    [{ meta: { diffs: [{ path: "a.ts" }] } }, { status: "success", files: ["a.ts"] }],
    [{ error: { code: "TOOL_OUTCOME_UNKNOWN" } }, { status: "unknown" }],
    [{ message: { content: "No\n[exit code: 1]" } }, { status: "unknown" }],
  ])("from DeepSeek Harness state in %j the outcome %j", (body, outcome) => {
    const attributes = keyValues({ "session.id": "s", "event.type": "tool/result", "event.seq": 1 });
    expect(steps(stored(logs({ attributes, body: anyValue(body) })))).toMatchObject([{ data: outcome }]);
  });

  it("count cache writes", () => {
    const found = read("claude_code.api_request", {
      input_tokens: 5,
      cache_read_tokens: 10,
      cache_creation_tokens: 20,
    });
    expect([sum(found, "input_tokens"), sum(found, "cache_write_tokens")]).toEqual([35, 20]);
  });

  it("are read from Gemini CLI", () => {
    expect(
      said(
        read("gemini_cli.tool_call", { function_name: "write_file", success: true, decision: "auto_accept" }),
      ),
    ).toEqual([
      "tool.call write_file",
      "tool.approval.requested write_file",
      "tool.approval.resolved allowed",
      "tool.result success",
    ]);
    expect(
      sum(
        read("gemini_cli.api_response", { output_token_count: 5, thoughts_token_count: 40 }),
        "output_tokens",
      ),
    ).toBe(45);
  });
});
