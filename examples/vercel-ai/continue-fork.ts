/** node continue-fork.ts FORK PROMPT: goes on from the end of a fork, and records the new turn in it. */
import { generateText, type ModelMessage } from "ai";
import { model } from "./model.ts";
import { inSession, stopTelemetry } from "./telemetry.ts";

const [forkId = "", prompt = ""] = process.argv.slice(2);
const { TRAJECTORY_URL = "http://127.0.0.1:3080", TRAJECTORY_KEY } = process.env;

const response = await fetch(`${TRAJECTORY_URL}/v1/sessions/${forkId}/context?format=ai-sdk`, {
  headers: TRAJECTORY_KEY ? { authorization: `Bearer ${TRAJECTORY_KEY}` } : {},
});
// A very long session is answered with a job, which the SDK's `getContext` would wait for.
if (response.status !== 200) throw new Error(await response.text());
const { system, messages } = (await response.json()) as { system?: string; messages: ModelMessage[] };

try {
  messages.push({ role: "user", content: prompt });
  console.log((await generateText({ model, instructions: system, messages, ...inSession(forkId) })).text);
} finally {
  await stopTelemetry();
}
