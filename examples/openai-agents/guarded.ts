/**
 * node guarded.ts SESSION PROMPT: an agent whose every tool call is held against the team's rules first.
 * It needs the SDK: `npm install` the package's tarball here, or `npm link dsh-trajectory` if it is installed globally.
 */
import { writeFile } from "node:fs/promises";
import { Agent, run, tool } from "@openai/agents";
import { DSHClient } from "dsh-trajectory";
import * as z from "zod";
import { inSession, stopTelemetry } from "./telemetry.ts";

const [sessionId = "openai-agents", prompt = "Write a note."] = process.argv.slice(2);
const session = new DSHClient().session(sessionId);

const writeTool = tool({
  name: "write_file",
  description: "Write a file.",
  parameters: z.object({ path: z.string(), content: z.string() }),
  // By default the SDK hides a tool's error from the model, which would then not know why it was denied.
  errorFunction: (_context, error) => String(error),
  async execute(params, _context, details) {
    const callId = details?.toolCall?.callId;
    const verdict = await session.guard({ tool: "write_file", params, callId, cwd: process.cwd() });
    if (!verdict.allowed) throw new Error(verdict.message);
    await writeFile(params.path, params.content);
    return `Wrote ${params.path}.`;
  },
});

const agent = new Agent({ name: "notes", model: process.env.MODEL ?? "gpt-5-mini", tools: [writeTool] });

try {
  console.log((await inSession(sessionId, () => run(agent, prompt))).finalOutput);
} finally {
  await stopTelemetry();
}
