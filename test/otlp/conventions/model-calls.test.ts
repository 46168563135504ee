/** One small input for each way in which instrumentations write a model call's messages. */
import { expect, it } from "vitest";
import { said, steps, stored, storedSpan } from "../mapping.ts";
import { logs, nanos, spanEvents, spanId, traceId } from "../telemetry.ts";

const json = JSON.stringify;

const system = { role: "system", content: "Be brief." };
const user = { role: "user", content: "hi" };
const openAiCall = { id: "c1", type: "function", function: { name: "search", arguments: '{"q":1}' } };
const answer = { role: "assistant", content: "hello", tool_calls: [openAiCall] };

it.each([
  [
    "Strands' span events",
    { "gen_ai.agent.system_prompt": "Be brief." },
    spanEvents(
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
    spanEvents(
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
    spanEvents(
      ["gen_ai.content.prompt", { "gen_ai.prompt": json([system, user]) }],
      ["gen_ai.content.completion", { "gen_ai.completion": json([answer]) }],
    ),
  ],
  [
    "Semantic Kernel's events",
    {},
    spanEvents(
      ["gen_ai.system.message", { "gen_ai.event.content": json(system) }],
      ["gen_ai.user.message", { "gen_ai.event.content": json({ role: "User", content: "hi" }) }],
      ["gen_ai.choice", { "gen_ai.event.content": json({ index: 0, message: answer }) }],
    ),
  ],
  [
    "events that end with the assistant's message",
    {},
    spanEvents(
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
  const found = storedSpan(attributes, fields);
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
