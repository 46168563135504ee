/** node own-loop.ts SESSION PROMPT...: the application runs the tools itself, so they have no spans. */
import { readFile, writeFile } from "node:fs/promises";
import { generateText, type ModelMessage, type ToolResultPart, tool } from "ai";
import * as z from "zod";
import { model } from "./model.ts";
import { inSession, stopTelemetry } from "./telemetry.ts";

const [sessionId = "vercel-ai", ...prompts] = process.argv.slice(2);

const tools = {
  read_file: tool({ description: "Read a file.", inputSchema: z.object({ path: z.string() }) }),
  write_file: tool({
    description: "Write a file.",
    inputSchema: z.object({ path: z.string(), content: z.string() }),
  }),
};

async function execute(toolName: string, input: unknown): Promise<ToolResultPart["output"]> {
  const { path, content } = input as { path: string; content: string };
  try {
    if (toolName === "read_file") return { type: "text", value: await readFile(path, "utf8") };
    await writeFile(path, content);
    return { type: "text", value: `Wrote ${path}.` };
  } catch (error) {
    return { type: "error-text", value: String(error) };
  }
}

const messages: ModelMessage[] = [];

async function answer(): Promise<string> {
  const instructions = "You keep notes.";
  const result = await generateText({ model, instructions, messages, tools, ...inSession(sessionId) });
  messages.push(...result.responseMessages);
  if (result.toolCalls.length === 0) return result.text;
  for (const { toolCallId, toolName, input } of result.toolCalls) {
    const output = await execute(toolName, input);
    messages.push({ role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] });
  }
  return answer();
}

try {
  for (const content of prompts) {
    messages.push({ role: "user", content });
    console.log(await answer());
  }
} finally {
  await stopTelemetry();
}
