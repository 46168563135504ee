/** The tokens that a span says were billed. */
import { asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { usageOf } from "@trajectory/core/session";
import { tokenNames, type Usage } from "../usage.ts";
import { countOf, decoded, wordOf } from "./attributes.ts";

const countKeys = {
  input: [
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "gen_ai.response.prompt_tokens",
    "llm.token_count.prompt",
    "llm.usage.prompt_tokens",
    "ai.usage.inputTokens",
    "ai.usage.promptTokens",
    "ai.usage.tokens",
  ],
  output: [
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "gen_ai.response.completion_tokens",
    "llm.token_count.completion",
    "llm.usage.completion_tokens",
    "ai.usage.outputTokens",
    "ai.usage.completionTokens",
  ],
  cacheRead: [
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.cache_read_tokens",
    "gen_ai.usage.cached_tokens",
    "gen_ai.usage.input_tokens.cached",
    "gen_ai.usage.details.cache_read_tokens",
    "gen_ai.usage.details.cache_read_input_tokens",
    "gen_ai.usage.details.cached_tokens",
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.inputTokenDetails.cacheReadTokens",
    "ai.usage.cachedInputTokens",
  ],
  cacheWrite: [
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_write_input_tokens",
    "gen_ai.usage.cache_write_tokens",
    "gen_ai.usage.input_tokens.cache_write",
    "gen_ai.usage.details.cache_write_tokens",
    "gen_ai.usage.details.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
    "ai.usage.inputTokenDetails.cacheWriteTokens",
  ],
  thinking: [
    "gen_ai.usage.reasoning.output_tokens",
    "gen_ai.usage.reasoning_tokens",
    "gen_ai.usage.output_tokens.reasoning",
    "gen_ai.usage.details.reasoning_tokens",
    "gen_ai.usage.details.thoughts_tokens",
    "llm.token_count.completion_details.reasoning",
    "llm.usage.reasoning_tokens",
    "ai.usage.outputTokenDetails.reasoningTokens",
    "ai.usage.reasoningTokens",
  ],
  /** Google ADK reports thinking under this name only where it leaves it out of the output. */
  separateThinking: ["gen_ai.usage.experimental.reasoning_tokens"],
  total: [
    "gen_ai.usage.total_tokens",
    "llm.token_count.total",
    "llm.usage.total_tokens",
    "ai.usage.totalTokens",
  ],
};

/** A usage with these counts, or undefined if all are zero. */
function usageFrom(count: (name: (typeof tokenNames)[number]) => number): Usage | undefined {
  const [input_tokens = 0, cache_read_tokens = 0, written = 0, output_tokens = 0] = tokenNames.map((name) =>
    Math.max(0, count(name)),
  );
  if (input_tokens + output_tokens === 0) return undefined;
  return { input_tokens, cache_read_tokens, cache_write_tokens: written || undefined, output_tokens };
}

/** The tokens of `usage` beyond those of `counted`. Cached tokens stay a part of the input. */
export function usageBeyond(usage: Usage, counted: Usage | undefined): Usage | undefined {
  const input = usage.input_tokens - (counted?.input_tokens ?? 0);
  return usageFrom((name) => {
    const more = (usage[name] ?? 0) - (counted?.[name] ?? 0);
    return name === "output_tokens" ? more : Math.min(more, input);
  });
}

/** Instrumentations drop some of a provider's counts, so each count is the largest that the span states. */
export function spanUsage(attributes: JsonObject): Usage | undefined {
  const providers = Object.values(asObject(decoded(attributes["ai.response.providerMetadata"]))).map(
    asObject,
  );
  const objects = [
    ...providers.map(({ usage, usageMetadata }) => usage ?? usageMetadata),
    asObject(decoded(attributes["gcp.vertex.agent.llm_response"])).usage_metadata,
    asObject(decoded(attributes.response_data)).usage,
    decoded(attributes["langfuse.observation.usage_details"]),
    responseUsage(attributes),
  ];
  const reports = [statedUsage(attributes, providers), ...objects.flatMap((usage) => usageOf(usage) ?? [])];
  return usageFrom((name) => Math.max(...reports.map((usage) => usage[name] ?? 0)));
}

/** OpenInference keeps a provider's whole response as the output of a model's span. */
function responseUsage(attributes: JsonObject): Json | undefined {
  const text = asString(attributes["output.value"]);
  if (wordOf(attributes, "openinference.span.kind") !== "llm" || !text?.includes('"usage')) return undefined;
  const { usage, usage_metadata, usageMetadata } = asObject(decoded(text));
  return usage ?? usage_metadata ?? usageMetadata;
}

function statedUsage(attributes: JsonObject, providers: JsonObject[]): Usage {
  const count = (name: keyof typeof countKeys): number => countOf(attributes, ...countKeys[name]);
  const [input, output, thinking, total] = [
    count("input"),
    count("output"),
    count("thinking"),
    count("total"),
  ];
  // Version 4 of the Vercel AI SDK has Anthropic's and Bedrock's cache counts only in the provider's metadata.
  const metadata = { ...providers[0], ...asObject(providers[0]?.usage) };
  const read = count("cacheRead") || countOf(metadata, "cacheReadInputTokens", "cachedPromptTokens");
  const written =
    count("cacheWrite") || countOf(metadata, "cacheCreationInputTokens", "cacheWriteInputTokens");
  const cached = read + written;
  // The conventions put the cache inside the input and thinking inside the output. Some emitters pass on a
  // provider's separate counts, which shows when a part exceeds its whole or the total has room for it.
  const unexplained = total - input - output;
  const hasDetails = "ai.usage.inputTokenDetails.cacheWriteTokens" in attributes;
  const cacheIsSeparate =
    cached > input ||
    unexplained === cached ||
    unexplained === cached + thinking ||
    ("cacheReadInputTokens" in metadata && "ai.usage.promptTokens" in attributes) ||
    // Versions of that SDK which have neither Anthropic's own object nor details count only the fresh input.
    ("cacheCreationInputTokens" in metadata && !("usage" in metadata) && !hasDetails);
  const thinkingIsSeparate =
    thinking > output || unexplained === thinking || unexplained === cached + thinking;
  return {
    input_tokens: input + (cacheIsSeparate ? cached : 0),
    cache_read_tokens: read,
    cache_write_tokens: written,
    output_tokens: output + Math.max(thinkingIsSeparate ? thinking : 0, count("separateThinking")),
  };
}
