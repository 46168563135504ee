/** node main.ts SESSION PROMPT...: an agent that works on the files of the current folder. */
import { readFile, rm, writeFile } from "node:fs/promises";
import { Command, MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, type HITLRequest, humanInTheLoopMiddleware, tool } from "langchain";
import * as z from "zod";
import { inSession, stopTelemetry } from "./telemetry.ts";

const [sessionId = "langgraph", ...prompts] = process.argv.slice(2);
const model = new ChatOpenAI({ model: process.env.MODEL ?? "gpt-5-mini" });

const readTool = tool(({ path }) => readFile(path, "utf8"), {
  name: "read_file",
  description: "Read a file.",
  schema: z.object({ path: z.string() }),
});

const researcher = createAgent({ model, systemPrompt: "You look things up.", tools: [readTool] });

const writeTool = tool(({ path, content }) => writeFile(path, content).then(() => `Wrote ${path}.`), {
  name: "write_file",
  description: "Write a file.",
  schema: z.object({ path: z.string(), content: z.string() }),
});

const deleteTool = tool(({ path }) => rm(path).then(() => `Deleted ${path}.`), {
  name: "delete_file",
  description: "Delete a file.",
  schema: z.object({ path: z.string() }),
});

const researchTool = tool(
  async ({ input }) => {
    const { messages } = await researcher.invoke({ messages: [{ role: "user", content: input }] });
    return messages.at(-1)?.text;
  },
  {
    name: "research",
    description: "Have a subagent look something up.",
    schema: z.object({ input: z.string() }),
  },
);

const agent = createAgent({
  model,
  systemPrompt: "You keep notes.",
  checkpointer: new MemorySaver(),
  middleware: [humanInTheLoopMiddleware({ interruptOn: { delete_file: true } })],
  tools: [readTool, writeTool, deleteTool, researchTool],
});

/** A real application would ask its user. */
const mayDelete = ({ path }: Record<string, string>): boolean => path?.endsWith(".tmp") ?? false;

async function answer(content: string): Promise<string | undefined> {
  const options = { ...inSession(sessionId), recursionLimit: 100 };
  let state = await agent.invoke({ messages: [{ role: "user", content }] }, options);
  while (state.__interrupt__?.[0]) {
    const { actionRequests } = state.__interrupt__[0].value as HITLRequest;
    const decisions = actionRequests.map(({ args }) => ({ type: mayDelete(args) ? "approve" : "reject" }));
    state = await agent.invoke(new Command({ resume: { decisions } }), options);
  }
  return state.messages.at(-1)?.text;
}

try {
  for (const prompt of prompts) console.log(await answer(prompt));
} finally {
  await stopTelemetry();
}
