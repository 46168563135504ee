/** The call that an agent describes on a PreToolUse hook's standard input, and the session that it belongs to. */
import { once } from "node:events";
import { asString, isObject, type JsonObject, messageOf, parseJson, secondMs } from "@trajectory/core";
import { sessionIdOf, subagentSessionId } from "@trajectory/importers/ids";
import { resumptionOf } from "@trajectory/importers/resume-mark";
import type { NamedCall } from "@trajectory/sdk/internal";
import { expandHome } from "../capture/included.ts";
import { inputMsMax } from "./timing.ts";

export const hookAgents = ["claude-code", "codex"] as const;
export type HookAgent = (typeof hookAgents)[number];

export async function readHookCall(
  named: HookAgent | undefined,
): Promise<{ sessionId: string; call: NamedCall }> {
  const input = await readInput();
  const { hook_event_name: event = "PreToolUse", tool_input: params, turn_id } = input;
  if (event !== "PreToolUse")
    throw new Error("The guard is a PreToolUse hook, and was run for another event.");
  const required = (name: string): string => {
    const value = asString(input[name]);
    if (!value) throw new Error(`The hook's input has no ${name}.`);
    return value;
  };
  const agent = named ?? (turn_id === undefined ? "claude-code" : "codex");
  const sessionId = sessionOf(agent, required("session_id"), input);
  const tool = required("tool_name");
  // Without its parameters a call would match no rule about commands or paths, and so be allowed.
  if (params === undefined) throw new Error("The hook's input has no tool_input.");
  return {
    sessionId,
    call: { callId: required("tool_use_id"), tool, params, cwd: asString(input.cwd), agent },
  };
}

/** The session to which the importers send this agent's log. */
function sessionOf(agent: HookAgent, id: string, { agent_id, transcript_path }: JsonObject): string {
  const subagent = asString(agent_id);
  // A Codex subagent is a thread with a rollout of its own.
  if (subagent && agent === "codex") return sessionIdOf(subagent);
  const path = asString(transcript_path);
  const root = resumptionOf(id, path && expandHome(path))?.sessionId ?? sessionIdOf(id);
  return subagent ? subagentSessionId(root, subagent) : root;
}

async function readInput(): Promise<JsonObject> {
  const late = new Error(`The hook's input did not end within ${inputMsMax / secondMs} s.`);
  const timer = setTimeout(() => process.stdin.destroy(late), inputMsMax);
  const chunks: Buffer[] = [];
  await once(
    process.stdin.on("data", (chunk: Buffer) => chunks.push(chunk)),
    "end",
  );
  clearTimeout(timer);
  try {
    const input = parseJson(Buffer.concat(chunks).toString().trim());
    if (isObject(input)) return input;
  } catch (error) {
    throw new Error(`The hook's input is not JSON: ${messageOf(error)}`);
  }
  throw new Error("The hook's input is not a JSON object.");
}
