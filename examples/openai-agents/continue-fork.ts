/** node continue-fork.ts FORK PROMPT: goes on from the end of a fork, and records the new turn in it. */
import { Agent, type AgentInputItem, assistant, run, system, user } from "@openai/agents";
import { inSession, stopTelemetry } from "./telemetry.ts";

type Item =
  | { type: "message"; role: "system" | "user" | "assistant"; content: string }
  | { type: "function_call"; call_id: string; name: string; arguments: string }
  | { type: "function_call_output"; call_id: string; output: string };

const [forkId = "", prompt = ""] = process.argv.slice(2);
const { TRAJECTORY_URL = "http://127.0.0.1:3080", TRAJECTORY_KEY, MODEL: model = "gpt-5-mini" } = process.env;

const response = await fetch(`${TRAJECTORY_URL}/v1/sessions/${forkId}/context?format=responses`, {
  headers: TRAJECTORY_KEY ? { authorization: `Bearer ${TRAJECTORY_KEY}` } : {},
});
// A very long session is answered with a job, which the SDK's `getContext` would wait for.
if (response.status !== 200) throw new Error(await response.text());
const context = (await response.json()) as { system?: string; messages: Item[] };

// The Responses API takes these items as they are. The JavaScript SDK has its own names for their members.
const toolNames = new Map<string, string>();
const history = context.messages.map((item): AgentInputItem => {
  if (item.type === "message") return { system, user, assistant }[item.role](item.content);
  const callId = item.call_id;
  if (item.type === "function_call") {
    toolNames.set(callId, item.name);
    return { type: "function_call", callId, name: item.name, arguments: item.arguments };
  }
  const name = toolNames.get(callId) ?? "";
  return { type: "function_call_result", callId, name, status: "completed", output: item.output };
});

try {
  const agent = new Agent({ name: "notes", model, instructions: context.system });
  console.log((await inSession(forkId, () => run(agent, [...history, user(prompt)]))).finalOutput);
} finally {
  await stopTelemetry();
}
