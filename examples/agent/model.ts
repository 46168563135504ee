export interface ToolCall {
  function: { name: string; arguments: string };
}

export interface Reply {
  content: string;
  reasoning: string;
  calls: ToolCall[];
  usage: { input_tokens: number; cache_read_tokens: number; output_tokens: number };
}

export interface Model {
  name: string;
  complete(messages: unknown[], tools: unknown[]): Promise<Reply>;
}

interface Completion {
  choices?: { message: { content?: string | null; reasoning_content?: string; tool_calls?: ToolCall[] } }[];
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    prompt_tokens_details?: { cached_tokens?: number };
    /** DeepSeek's name for the same. */
    prompt_cache_hit_tokens?: number;
  };
}

/** A model behind any endpoint that speaks OpenAI's Chat Completions. */
export function chatModel(baseUrl: string, name: string, apiKey: string | undefined): Model {
  return {
    name,
    async complete(messages, tools) {
      const response = await fetch(`${baseUrl.replace(/\/$/, "")}/chat/completions`, {
        method: "POST",
        headers: { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
        body: JSON.stringify({ model: name, messages, tools }),
      });
      if (!response.ok) throw new Error(`The model answered ${response.status}: ${await response.text()}`);
      const { choices, usage = {} } = (await response.json()) as Completion;
      const message = choices?.[0]?.message;
      if (!message) throw new Error("The model's answer holds no message.");
      return {
        content: message.content ?? "",
        reasoning: message.reasoning_content ?? "",
        calls: message.tool_calls ?? [],
        usage: {
          input_tokens: usage.prompt_tokens ?? 0,
          cache_read_tokens: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0,
          output_tokens: usage.completion_tokens ?? 0,
        },
      };
    },
  };
}
