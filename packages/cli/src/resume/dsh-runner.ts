/**
 * A DeepSeek Harness plugin that continues a session in the terminal. It answers the message on the command line, or
 * else each line of standard input. The command that `session resume` prints loads it.
 */
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { asObject, asString, type JsonObject, messageOf, visible } from "@trajectory/core";

interface Agent {
  session: { events: readonly { type: string; data: JsonObject }[] };
  whenIdle(): Promise<void>;
  followup(message: object): void;
}

/** The part of the harness that this uses. */
interface Harness {
  cmdlineArgs: { get(): readonly string[] };
  agentDefaultModel: { currentSelection(): { provider: string; model: string } };
  agents: { resume(options: object): Promise<{ agent: Agent }> };
  sessions: { flush(session: Agent["session"]): Promise<void> };
  get(name: "loader"): { await(): Promise<void> };
  get(name: "appExit"): (code: number) => void;
}

export const name = "trajectory-resume";
export const inject = ["cmdlineArgs", "agentDefaultModel", "agents", "sessions"];

export function apply(harness: Harness, { sessionId }: { sessionId: string }): void {
  const exit = harness.get("appExit");
  converse(harness, sessionId).then(
    () => exit(0),
    (error: unknown) => {
      process.stderr.write(`dsh: ${visible(messageOf(error))}\n`);
      exit(1);
    },
  );
}

async function converse(harness: Harness, resumeSessionId: string): Promise<void> {
  await harness.get("loader").await();
  const { provider, model } = harness.agentDefaultModel.currentSelection();
  const { agent } = await harness.agents.resume({ resumeSessionId, agentOptions: { provider, model } });
  const args = harness.cmdlineArgs.get();
  const message = args.slice(args[0] === "--" ? 1 : 0).join(" ");
  for await (const text of message ? [message] : typedLines()) {
    await agent.whenIdle();
    const before = agent.session.events.length;
    agent.followup({
      id: randomUUID(),
      role: "user",
      content: [{ type: "text", text }],
      source: { kind: "user" },
    });
    await agent.whenIdle();
    await harness.sessions.flush(agent.session);
    for (const { type, data } of agent.session.events.slice(before)) show(type, data);
  }
}

async function* typedLines(): AsyncGenerator<string> {
  const prompt = (): unknown => process.stdin.isTTY && process.stderr.write("> ");
  prompt();
  for await (const line of createInterface({ input: process.stdin })) {
    if (line.trim()) yield line;
    prompt();
  }
}

function show(type: string, { message, reason }: JsonObject): void {
  const { content } = asObject(message);
  if (type === "assistant/message" && Array.isArray(content)) {
    for (const block of content.map(asObject))
      if (block.type === "text") process.stdout.write(`${visible(asString(block.text) ?? "")}\n`);
  }
  const { kind, error } = asObject(reason);
  if (type === "turn/end" && kind !== "completed")
    throw new Error(asString(asObject(error).message) ?? `The turn ended as ${kind}.`);
}
