/** One small input for each way in which instrumentations write token counts. */
import { expect, it } from "vitest";
import { stored, storedSpan, sum } from "../mapping.ts";
import { span, spanEvents, tokens, toolAttributes, traces } from "../telemetry.ts";

const json = JSON.stringify;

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
  const found = storedSpan(attributes);
  expect(
    ["input", "cache_read", "cache_write", "output"].map((name) => sum(found, `${name}_tokens`)),
  ).toEqual(expected);
});

it("counts usage that only the GenAI details event has", () => {
  const found = storedSpan({}, spanEvents(["gen_ai.client.inference.operation.details", tokens(10, 5)]));
  expect([sum(found, "input_tokens"), sum(found, "output_tokens")]).toEqual([10, 5]);
});

it("counts a model call whose span encloses a tool with a model call of its own", () => {
  const model = { "gen_ai.operation.name": "chat", ...tokens(10, 1) };
  const found = stored(
    traces(span(1, 3, 2, model), span(1, 2, 1, toolAttributes("ask")), span(1, 1, 0, model)),
  );
  expect(sum(found, "input_tokens")).toBe(20);
});
