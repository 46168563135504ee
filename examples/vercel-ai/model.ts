import { createOpenAICompatible } from "@ai-sdk/openai-compatible";

const { OPENAI_BASE_URL = "https://api.openai.com/v1", OPENAI_API_KEY, MODEL = "gpt-5-mini" } = process.env;

export const model = createOpenAICompatible({
  name: "openai",
  baseURL: OPENAI_BASE_URL,
  apiKey: OPENAI_API_KEY,
})(MODEL);
