/**
 * node guarded.ts SESSION PROMPT: an agent whose every tool call is held against the team's rules first.
 * It needs the SDK: `npm install` the package's tarball here, or `npm link dsh-trajectory` if it is installed globally.
 */
import { writeFile } from "node:fs/promises";
import { generateText, stepCountIs, tool } from "ai";
import { DSHClient } from "dsh-trajectory";
import * as z from "zod";
import { model } from "./model.ts";
import { inSession, stopTelemetry } from "./telemetry.ts";

const [sessionId = "vercel-ai", prompt = "Write a note."] = process.argv.slice(2);
const session = new DSHClient().session(sessionId);

const write_file = tool({
  description: "Write a file.",
  inputSchema: z.object({ path: z.string(), content: z.string() }),
  async execute(params, { toolCallId: callId, abortSignal: signal }) {
    const verdict = await session.guard(
      { tool: "write_file", params, callId, cwd: process.cwd() },
      { signal },
    );
    // The SDK hands the error's message to the model, as the call's result.
    if (!verdict.allowed) throw new Error(verdict.message);
    await writeFile(params.path, params.content);
    return `Wrote ${params.path}.`;
  },
});

try {
  const settings = { model, stopWhen: stepCountIs(20), ...inSession(sessionId) };
  console.log((await generateText({ ...settings, prompt, tools: { write_file } })).text);
} finally {
  await stopTelemetry();
}
