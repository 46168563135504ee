/** node main.ts SESSION PROMPT...: an agent that works on the files of the current folder. */
import { readFile, rm, writeFile } from "node:fs/promises";
import { Agent, type AgentInputItem, run, setOpenAIAPI, tool } from "@openai/agents";
import * as z from "zod";
import { inSession, stopTelemetry } from "./telemetry.ts";

const [sessionId = "openai-agents", ...prompts] = process.argv.slice(2);
const { MODEL: model = "gpt-5-mini", OPENAI_API } = process.env;
if (OPENAI_API === "chat_completions") setOpenAIAPI(OPENAI_API);

const readTool = tool({
  name: "read_file",
  description: "Read a file.",
  parameters: z.object({ path: z.string() }),
  execute: ({ path }) => readFile(path, "utf8"),
});

const researcher = new Agent({
  name: "researcher",
  model,
  instructions: "You look things up.",
  tools: [readTool],
});

const agent = new Agent({
  name: "notes",
  model,
  instructions: "You keep notes.",
  tools: [
    readTool,
    tool({
      name: "write_file",
      description: "Write a file.",
      parameters: z.object({ path: z.string(), content: z.string() }),
      execute: ({ path, content }) => writeFile(path, content).then(() => `Wrote ${path}.`),
    }),
    tool({
      name: "delete_file",
      description: "Delete a file.",
      parameters: z.object({ path: z.string() }),
      needsApproval: true,
      execute: ({ path }) => rm(path).then(() => `Deleted ${path}.`),
    }),
    researcher.asTool({ toolName: "research", toolDescription: "Have a subagent look something up." }),
  ],
});

/** A real application would ask its user. */
const mayDelete = (input = "{}"): boolean => JSON.parse(input).path.endsWith(".tmp");

let history: AgentInputItem[] = [];

async function answer(content: string): Promise<string | undefined> {
  let result = await run(agent, [...history, { role: "user", content }], { maxTurns: 20 });
  while (result.interruptions.length > 0) {
    for (const request of result.interruptions) {
      if (mayDelete(request.arguments)) result.state.approve(request);
      else result.state.reject(request);
    }
    result = await run(agent, result.state, { maxTurns: 20 });
  }
  history = result.history;
  return result.finalOutput;
}

try {
  for (const prompt of prompts) console.log(await inSession(sessionId, () => answer(prompt)));
} finally {
  await stopTelemetry();
}
