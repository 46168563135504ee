/** A DeepSeek Harness plugin that takes one turn in a new session and then stays up, as the web profile would. */
import { createUserMessage } from "@deepseek-ai/dsh-llm";

export const inject = ["agents", "agentDefaultModel"];

export function apply(ctx, settings) {
  void begin(ctx, settings);
}

async function begin(ctx, { sessionId, text }) {
  await ctx.get("loader").await();
  const { provider, model } = ctx.agentDefaultModel.currentSelection();
  const meta = { cwd: process.cwd() };
  const { agent } = await ctx.agents.create({ sessionId, meta, agentOptions: { provider, model } });
  await agent.whenIdle();
  agent.followup(createUserMessage({ content: [{ type: "text", text }], source: { kind: "user" } }));
}
