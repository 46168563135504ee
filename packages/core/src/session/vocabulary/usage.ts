/** The shapes in which model providers and frameworks report tokens. */
import { asArray, asString, isObject, type Json, type JsonObject } from "../../base/json/value.ts";

/** Input includes both kinds of cache, and output includes thinking. */
export interface Usage {
  input_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
}

/** Where one shape keeps each count. A count is the first of its space-separated paths that is present. */
interface Shape {
  input: string;
  output: string;
  cacheRead?: string;
  cacheWrite?: string;
  /** The input count leaves both kinds of cache out. */
  cacheApart?: true;
  /** Billed tokens that the input or the output count leaves out. */
  moreInput?: string;
  moreOutput?: string;
  /** Whatever the total has beyond the other counts is thinking. */
  totalHasThinking?: true;
  /** The shape applies only if one of these is present. The default is any of its counts. */
  marks?: string;
}

/** The first shape that applies is used, but one that finds its input or output goes before one that does not. */
const shapes: Shape[] = [
  // Our own, which is also Pydantic AI's.
  {
    marks: "cache_read_tokens cache_write_tokens",
    input: "input_tokens",
    output: "output_tokens",
    cacheRead: "cache_read_tokens",
    cacheWrite: "cache_write_tokens",
  },
  // OpenAI's Chat Completions, and those that follow it: DeepSeek, Mistral, xAI, OpenRouter, LiteLLM, Gemini.
  {
    marks: "prompt_tokens completion_tokens",
    input: "prompt_tokens",
    output: "completion_tokens",
    cacheRead:
      "prompt_tokens_details.cached_tokens prompt_cache_hit_tokens cache_read_input_tokens cached_tokens cache_read_tokens",
    cacheWrite: "prompt_tokens_details.cache_write_tokens cache_creation_input_tokens cache_write_tokens",
    totalHasThinking: true,
  },
  // Anthropic's Messages.
  {
    marks: "cache_read_input_tokens cache_creation_input_tokens",
    input: "input_tokens",
    output: "output_tokens",
    cacheRead: "cache_read_input_tokens",
    cacheWrite: "cache_creation_input_tokens",
    cacheApart: true,
  },
  // OpenAI's Responses, Codex, LangChain, and our own without cache.
  {
    input: "input_tokens",
    output: "output_tokens",
    cacheRead: "input_tokens_details.cached_tokens cached_input_tokens input_token_details.cache_read",
    cacheWrite: "input_tokens_details.cache_write_tokens input_token_details.cache_creation",
  },
  // Gemini's usageMetadata, as its REST API and its Python SDK spell it.
  {
    input: "promptTokenCount prompt_token_count",
    output: "candidatesTokenCount candidates_token_count responseTokenCount response_token_count",
    cacheRead: "cachedContentTokenCount cached_content_token_count",
    moreInput: "toolUsePromptTokenCount tool_use_prompt_token_count",
    moreOutput: "thoughtsTokenCount thoughts_token_count",
  },
  // Gemini's Interactions API.
  {
    input: "total_input_tokens totalInputTokens",
    output: "total_output_tokens totalOutputTokens",
    cacheRead: "total_cached_tokens totalCachedTokens",
    moreInput: "total_tool_use_tokens totalToolUseTokens",
    moreOutput: "total_thought_tokens totalThoughtTokens",
  },
  // Bedrock's Converse and InvokeModel, DeepSeek Harness, and the Claude Agent SDK's modelUsage.
  {
    marks: `cacheReadInputTokens cacheWriteInputTokens cacheCreationInputTokens cacheReadTokens cacheWriteTokens
      cacheReadInputTokenCount cacheWriteInputTokenCount inputTokenCount outputTokenCount`,
    input: "inputTokens inputTokenCount",
    output: "outputTokens outputTokenCount",
    cacheRead: "cacheReadInputTokens cacheReadInputTokenCount cacheReadTokens",
    cacheWrite: "cacheWriteInputTokens cacheWriteInputTokenCount cacheCreationInputTokens cacheWriteTokens",
    cacheApart: true,
  },
  // The Vercel AI SDK in its several versions, and the JavaScript SDKs of OpenAI Agents and Mistral.
  {
    input: "inputTokens.total inputTokens promptTokens",
    output: "outputTokens.total outputTokens completionTokens",
    cacheRead:
      "inputTokenDetails.cacheReadTokens cachedInputTokens inputTokens.cacheRead inputTokensDetails.cached_tokens cacheReadTokens",
    cacheWrite: "inputTokenDetails.cacheWriteTokens inputTokens.cacheWrite cacheWriteTokens",
  },
  // Cohere.
  {
    input: "billed_units.input_tokens billedUnits.inputTokens",
    output: "billed_units.output_tokens billedUnits.outputTokens",
  },
  // Ollama.
  { input: "prompt_eval_count", output: "eval_count" },
];

function numberAt(value: Json | undefined, path: readonly string[]): number | undefined {
  let found = value;
  for (const name of path) found = isObject(found) ? found[name] : undefined;
  // Protocol Buffers write 64-bit numbers as strings in JSON.
  if (typeof found === "string" && /^\d{1,15}$/.test(found)) return Number(found);
  return typeof found === "number" && Number.isSafeInteger(found) && found >= 0 ? found : undefined;
}

function countReader(paths = ""): (usage: JsonObject) => number | undefined {
  const split = paths.split(/\s+/).map((path) => path.split("."));
  return (usage) => {
    for (const path of split) {
      const count = numberAt(usage, path);
      if (count !== undefined) return count;
    }
    return undefined;
  };
}

const totalOf = countReader("total_tokens totalTokens");
const reasoningOf = countReader(
  "completion_tokens_details.reasoning_tokens output_tokens_details.reasoning_tokens reasoningTokens",
);

function shapeReader(shape: Shape, needsMainCount: boolean): (usage: JsonObject) => Usage | undefined {
  const mainCount = countReader(`${shape.input} ${shape.output}`);
  const mark = shape.marks ? countReader(shape.marks) : mainCount;
  const { input, output, cacheRead, cacheWrite, moreInput, moreOutput } = shape;
  const readers = [input, output, cacheRead, cacheWrite, moreInput, moreOutput].map(countReader);
  return (usage) => {
    if (mark(usage) === undefined || (needsMainCount && mainCount(usage) === undefined)) return undefined;
    const [sent = 0, made = 0, read = 0, written = 0, moreSent = 0, moreMade = 0] = readers.map((count) =>
      count(usage),
    );
    // Providers that share a shape differ in what they leave out of the main counts. The total shows what that is.
    const rest = Math.max(0, (totalOf(usage) ?? 0) - sent - made - moreSent - moreMade);
    const cacheApart = shape.cacheApart || (rest === read + written && rest > 0);
    const restIsThinking = rest === reasoningOf(usage) || shape.totalHasThinking;
    return {
      input_tokens: sent + moreSent + (cacheApart ? read + written : 0),
      cache_read_tokens: read,
      cache_write_tokens: written,
      output_tokens: made + moreMade + (restIsThinking && !cacheApart ? rest : 0),
    };
  };
}

const shapeReaders = [true, false].flatMap((needsMainCount) =>
  shapes.map((shape) => shapeReader(shape, needsMainCount)),
);

export interface ModelUsage extends Usage {
  /** Set only where the usage object itself names the model. */
  model?: string | undefined;
  /** The cache writes that are kept for an hour, for which Anthropic charges more. */
  cache_write_1h_tokens?: number | undefined;
  /** Set where the counts are the sum of this many requests. */
  requests?: number | undefined;
}

const hourWritesOf = countReader("cache_write_1h_tokens cache_creation.ephemeral_1h_input_tokens");
const requestsOf = countReader("requests");

function read(usage: Json | undefined): ModelUsage[] {
  if (!isObject(usage)) return [];
  for (const reader of shapeReaders) {
    const found = reader(usage);
    if (!found) continue;
    const more = { cache_write_1h_tokens: hourWritesOf(usage), requests: requestsOf(usage) || undefined };
    return [{ model: asString(usage.model), ...found, ...more }];
  }
  return [];
}

/**
 * What a usage object bills; empty if its shape is not known. Anthropic lists each sampling in `iterations`,
 * and leaves those of a compaction or of a second model out of the counts beside the list.
 */
export function usagesIn(usage: Json | undefined): ModelUsage[] {
  const iterations = isObject(usage) ? asArray(usage.iterations).flatMap(read) : [];
  return iterations.length > 0 ? iterations : read(usage);
}

export function emptyUsage(): Usage {
  return { input_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0, output_tokens: 0 };
}

/** A larger sum would not survive being stored as JSON. */
export const addTokens = (sum: number, more: number): number =>
  Math.max(-Number.MAX_SAFE_INTEGER, Math.min(sum + more, Number.MAX_SAFE_INTEGER));

export function addUsage(sum: Usage, more: Usage, sign = 1): Usage {
  for (const name of Object.keys(emptyUsage()) as (keyof Usage)[])
    sum[name] = addTokens(sum[name], sign * more[name]);
  return sum;
}

/** All that a usage object bills, in our own shape. Undefined if its shape is not known. */
export function usageOf(usage: Json | undefined): Usage | undefined {
  const parts = usagesIn(usage);
  return parts.length > 0 ? parts.reduce<Usage>((sum, part) => addUsage(sum, part), emptyUsage()) : undefined;
}
