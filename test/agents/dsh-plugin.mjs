/** A DeepSeek Harness plugin that refuses one command, and can resume a session, which the headless profile cannot. */
import { createUserMessage } from "@deepseek-ai/dsh-llm";

export const inject = ["agents", "sessions", "agentDefaultModel"];

export function apply(ctx, { resume } = {}) {
  ctx.on("tools/pre-execute", (call, next) =>
    call.arguments.command === "touch blocked.txt" ? { kind: "deny", reason: "Not today" } : next(),
  );
  if (resume) void takeTurn(ctx, resume).then(() => ctx.get("appExit")(0));
}

async function takeTurn(ctx, { sessionId, text }) {
  await ctx.get("loader").await();
  const { provider, model } = ctx.agentDefaultModel.currentSelection();
  const { agent } = await ctx.agents.resume({
    resumeSessionId: sessionId,
    agentOptions: { provider, model },
  });
  await agent.whenIdle();
  agent.followup(createUserMessage({ content: [{ type: "text", text }], source: { kind: "user" } }));
  await agent.whenIdle();
  await ctx.sessions.flush(agent.session);
}
