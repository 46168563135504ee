/** node main.ts SESSION PROMPT...: an agent that works on the files of the current folder. */
import { readFile, rm, writeFile } from "node:fs/promises";
import { generateText, type ModelMessage, stepCountIs, type ToolApprovalResponse, tool } from "ai";
import * as z from "zod";
import { model } from "./model.ts";
import { inSession, stopTelemetry } from "./telemetry.ts";

const [sessionId = "vercel-ai", ...prompts] = process.argv.slice(2);
const settings = { model, stopWhen: stepCountIs(20), ...inSession(sessionId) };

const read_file = tool({
  description: "Read a file.",
  inputSchema: z.object({ path: z.string() }),
  execute: ({ path }) => readFile(path, "utf8"),
});

const tools = {
  read_file,
  write_file: tool({
    description: "Write a file.",
    inputSchema: z.object({ path: z.string(), content: z.string() }),
    execute: ({ path, content }) => writeFile(path, content).then(() => `Wrote ${path}.`),
  }),
  delete_file: tool({
    description: "Delete a file.",
    inputSchema: z.object({ path: z.string() }),
    needsApproval: true,
    execute: ({ path }) => rm(path).then(() => `Deleted ${path}.`),
  }),
  research: tool({
    description: "Have a subagent look something up.",
    inputSchema: z.object({ input: z.string() }),
    async execute({ input }) {
      const instructions = "You look things up.";
      return (await generateText({ ...settings, instructions, prompt: input, tools: { read_file } })).text;
    },
  }),
};

/** A real application would ask its user. */
const mayDelete = (input: unknown): boolean => (input as { path: string }).path.endsWith(".tmp");

const messages: ModelMessage[] = [];

async function answer(): Promise<string> {
  const result = await generateText({ ...settings, instructions: "You keep notes.", messages, tools });
  messages.push(...result.responseMessages);
  const decisions = result.content.flatMap((part): ToolApprovalResponse[] =>
    part.type === "tool-approval-request"
      ? [
          {
            type: "tool-approval-response",
            approvalId: part.approvalId,
            approved: mayDelete(part.toolCall.input),
          },
        ]
      : [],
  );
  if (decisions.length === 0) return result.text;
  messages.push({ role: "tool", content: decisions });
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
