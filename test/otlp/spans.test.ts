import { SavedOtlp } from "@trajectory/importers/otlp";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { said, singly, steps, stored, sum } from "./mapping.ts";
import { span, spanId, startMs, tokens, toolAttributes, traceId, traces, turn } from "./telemetry.ts";

describe("a turn", () => {
  const spans = turn("chat/1").map((args) => span(1, ...args));
  const story = [
    "user.message Fix the 見出し",
    "tool.call file_edit",
    "tool.result success",
    "tool.call search",
    "tool.result error",
    "agent.message Fixed.",
  ];

  it("in one request reads in order, in the session that its root names", () => {
    const events = stored(traces(...spans.toReversed()));
    expect(said(events)).toEqual(story);
    expect([...new Set(events.map(({ sessionId }) => sessionId))]).toEqual([
      expect.stringMatching(/^chat-1-/),
    ]);
    expect(steps(events)[2]).toMatchObject({
      timestamp: startMs + 450,
      data: { result: "done", duration_ms: 50 },
    });
  });

  it("counts once, children first or parents first, however it is batched and retried", () => {
    const sizes = fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 6, maxLength: 6 });
    const retries = fc.array(fc.shuffledSubarray(spans), { maxLength: 3 });
    fc.assert(
      fc.property(fc.boolean(), sizes, retries, (childrenFirst, batchSizes, again) => {
        const queue = childrenFirst ? [...spans] : spans.toReversed();
        const batches = [...batchSizes.map((size) => queue.splice(0, size)), ...again];
        const events = stored(...batches.map((batch) => traces(...batch)));
        expect(said(events).sort()).toEqual(story.toSorted());
        expect(new Set(steps(events).map(({ sessionId }) => sessionId)).size).toBe(1);
        expect(["input", "cache_read", "output"].map((name) => sum(events, `${name}_tokens`))).toEqual([
          300, 40, 30,
        ]);
        expect(events.filter(({ data }) => data.span)).toHaveLength(spans.length);
      }),
      { seed: 6, numRuns: 200 },
    );
  });
});

it("counts a wrapper's usage when nothing inside it has any, and that of equal siblings each time", () => {
  const spans = [span(1, 3, 2), span(1, 2, 1, tokens(5, 1)), span(1, 4, 1, tokens(5, 1)), span(1, 1, 0)];
  expect(sum(stored(...singly(spans)), "input_tokens")).toBe(10);
});

it("is not drawn out of its conversation by plumbing that came without the id", () => {
  const tool = span(1, 2, 1, { ...toolAttributes("search"), "session.id": "s" });
  const events = stored(...singly([span(1, 3, 2), tool, span(1, 3, 2)]));
  expect(events.filter(({ data }) => data.span).map(({ sessionId }) => sessionId)).toEqual([
    `trace-${traceId(1)}`,
    "s",
  ]);
});

it("keeps a span that is sent again with other content, without counting it again", () => {
  const events = stored(...singly([span(1, 1, 0, toolAttributes("a")), span(1, 1, 0, toolAttributes("b"))]));
  expect(said(events)).toEqual(["tool.call a", "tool.result success"]);
  expect(events.at(-1).data).toMatchObject({
    name: "span_revised",
    span: { attributes: { "gen_ai.tool.name": "b" } },
  });
});

it("records an error once as it rises, and the same words in two turns twice", () => {
  const failed = { status: { code: 2, message: "overloaded" } };
  expect(said(stored(...singly([span(1, 2, 1, {}, failed), span(1, 1, 0, {}, failed)])))).toEqual([
    "error.occurred overloaded",
  ]);
  const yes = { "session.id": "s", "gen_ai.input.messages": [{ role: "user", content: "yes" }] };
  expect(said(stored(traces(span(1, 1, 0, yes), span(1, 2, 0, yes), span(2, 1, 0, yes))))).toHaveLength(2);
});

const conventions = {
  OpenInference: [
    {
      "openinference.span.kind": "LLM",
      "llm.input_messages.10.message.role": "user",
      "llm.input_messages.10.message.contents.0.message_content.text": "hi",
      "llm.input_messages.2.message.role": "assistant",
      "llm.input_messages.1.message.role": "user",
      "llm.input_messages.1.message.content": "history",
      "llm.output_messages.0.message.content": "hello",
      "llm.token_count.prompt": "9",
      "llm.token_count.prompt_details.cache_read": 4,
    },
    {
      "openinference.span.kind": "TOOL",
      "tool.name": "search",
      "input.value": '{"q":1}',
      "output.value": "found",
    },
  ],
  Vercel: [
    {
      "ai.prompt.messages": JSON.stringify([{ role: "user", content: [{ type: "text", text: "hi" }] }]),
      "ai.response.text": "hello",
      "ai.usage.promptTokens": 9,
      "ai.usage.cachedInputTokens": 4,
    },
    {
      "ai.operationId": "ai.toolCall",
      "ai.toolCall.name": "search",
      "ai.toolCall.args": '{"q":1}',
      "ai.toolCall.result": "found",
    },
  ],
  OpenLLMetry: [
    {
      "gen_ai.prompt.0.role": "user",
      "gen_ai.prompt.0.content": "hi",
      "gen_ai.completion.0.content": "hello",
      "gen_ai.usage.prompt_tokens": 2,
      "gen_ai.usage.cache_read_input_tokens": 4,
      "gen_ai.usage.cache_creation_input_tokens": 3,
    },
    {
      "traceloop.span.kind": "tool",
      "traceloop.entity.name": "search",
      "traceloop.entity.input": '{"q":1}',
      "traceloop.entity.output": "found",
    },
  ],
};

it.each(Object.entries(conventions))("reads %s spans", (_name, [model, tool]) => {
  const events = stored(traces(span(1, 1, 0, model), span(1, 2, 0, tool)));
  expect(steps(events)).toMatchObject([
    { type: "user.message", data: { content: "hi" } },
    { type: "agent.message", data: { content: "hello" } },
    { type: "tool.call", data: { tool: "search", params: { q: 1 } } },
    { type: "tool.result", data: { result: "found" } },
  ]);
  expect([sum(events, "input_tokens"), sum(events, "cache_read_tokens")]).toEqual([9, 4]);
});

it("reads a saved file's bent forms as the plain one", () => {
  const plain = span(1, 2, 1, toolAttributes("search"), { status: { code: 2 } });
  const base64 = (hex: string) => Buffer.from(hex, "hex").toString("base64");
  const ids = { traceId: base64(traceId(1)), spanId: base64(spanId(2)), parentSpanId: base64(spanId(1)) };
  const spans = [{ ...plain, ...ids, status: { code: "STATUS_CODE_ERROR" } }];
  const [{ resource }] = traces().resourceSpans;
  expect(stored({ batches: [{ resource, instrumentationLibrarySpans: [{ spans }] }] })).toEqual(
    stored(traces(plain)),
  );
});

it("gets through parents that form a circle, and a chain of thousands", () => {
  const chain = Array.from({ length: 3000 }, (_, i) => span(1, i + 1, i, tokens(7, 1)));
  const { items } = new SavedOtlp().open(traces(...chain, span(2, 1, 2), span(2, 2, 1))).events();
  const events = items.map(({ event }) => event);
  expect([events.filter(({ data }) => data.span).length, sum(events, "input_tokens")]).toEqual([3002, 7]);
});
