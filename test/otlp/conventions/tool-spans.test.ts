/** One small input for each way in which instrumentations write a tool's span. */
import { describe, expect, it } from "vitest";
import { said, steps, stored, storedSpan } from "../mapping.ts";
import { nanos, span, spanEvents, toolAttributes, traces } from "../telemetry.ts";

const json = JSON.stringify;

const toolMessage = (kwargs) => ({
  lc: 1,
  type: "constructor",
  id: ["langchain_core", "messages", "ToolMessage"],
  kwargs,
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
      spanEvents(
        ["gen_ai.tool.message", { content: '{"q":1}' }],
        ["gen_ai.choice", { message: json([{ text: "found" }]) }],
      ),
    ],
    [
      "Strands with the newer conventions",
      named,
      spanEvents([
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
    expect(steps(storedSpan(attributes, fields)).map(({ data }) => data)).toMatchObject([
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
    expect(steps(storedSpan({ ...named, ...attributes }, fields))[1].data.status).toBe(status);
  });

  it("is a call if it has only `tool.name`, unless it says that it is of another kind", () => {
    expect(said(storedSpan({ "tool.name": "search" }))).toEqual(["tool.call search", "tool.result success"]);
    expect(steps(storedSpan({ "tool.name": "search", "openinference.span.kind": "GUARDRAIL" }))).toEqual([]);
  });

  it("is no call where it is a framework's bookkeeping", () => {
    expect(steps(storedSpan(toolAttributes("(merged tools)")))).toEqual([]);
    expect(steps(storedSpan({ "openinference.span.kind": "TOOL" }, { name: "mcp_tools" }))).toEqual([]);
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
      ...spanEvents(["exception", { "exception.type": "pydantic_ai.exceptions.ApprovalRequired" }]),
    };
    expect(said(storedSpan(named, paused))).toEqual(["tool.call search", "tool.approval.requested search"]);
  });

  it.each([
    [{ startTimeUnixNano: "0", endTimeUnixNano: "0" }, null],
    [{ endTimeUnixNano: undefined }, null],
    [{ endTimeUnixNano: nanos(100) }, null],
    [{ endTimeUnixNano: String(BigInt(nanos(100)) + 250_000n) }, 0.25],
  ])("with the times %j lasted %s", (times, duration) => {
    expect(steps(storedSpan(named, times))[1].data.duration_ms).toBe(duration);
  });
});
