/**
 * `trajectory guard`, the PreToolUse hook of Codex and Claude Code. Both run the call when a hook crashes, times out or
 * exits with anything but 2. So the status is 2 from the first line on, and only a verdict makes it 0.
 */
import { writeSync } from "node:fs";
import { parseArgs } from "node:util";
import { durationOf, secondMs, visible } from "@trajectory/core";
import { requesterOf, Transport, uncheckedText } from "@trajectory/sdk/internal";
import { checkCall } from "./check.ts";
import { type HookAgent, hookAgents, readHookCall } from "./hook-input.ts";
import { nodeHttp } from "./node-http.ts";
import { guardMsMax, waitMsDefault } from "./timing.ts";

const denied = 2;

export function runGuard(): void {
  process.exitCode = denied;
  const fail = (error: unknown): never => deny(uncheckedText(error));
  process.on("uncaughtException", fail);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])
    process.on(signal, () => fail(`The guard was stopped by ${signal}.`));
  guard(fail).catch(fail);
}

async function guard(fail: (problem: string) => never): Promise<never> {
  const { url, agent, waitMs, ...options } = parseFlags();
  const limitMs = guardMsMax(waitMs);
  setTimeout(() => fail(`The guard did not finish within ${limitMs / secondMs} s.`), limitMs);
  const { sessionId, call } = await readHookCall(agent);
  // A sign-in is not used: nobody may answer their own request, so its owner could not allow their agent's calls.
  const client = requesterOf(new Transport({ baseUrl: url }, nodeHttp));
  const { allowed, message } = await checkCall(client, sessionId, call, {
    ...options,
    wait: waitMs / secondMs,
  });
  // An allow prints nothing. The decision "allow" would skip the agent's own permission prompts.
  return allowed ? process.exit(0) : deny(message);
}

interface Flags {
  url?: string;
  project?: string;
  agent?: HookAgent;
  waitMs: number;
  failOpen?: boolean;
}

function parseFlags(): Flags {
  const text = { type: "string" } as const;
  const flag = { type: "boolean" } as const;
  const { values, positionals } = parseArgs({
    options: { url: text, project: text, agent: text, wait: text, "fail-open": flag, json: flag },
    allowPositionals: true,
  });
  if (positionals.length > 1) throw new Error(`The guard takes no argument such as ${positionals[1]}.`);
  const agent = hookAgents.find((name) => name === values.agent?.toLowerCase());
  if (values.agent !== undefined && !agent) throw new Error(`--agent is one of ${hookAgents.join(", ")}.`);
  const waitMs = values.wait === undefined ? waitMsDefault : durationOf(values.wait);
  if (waitMs === undefined) throw new Error("--wait takes a number and a unit (s, m or h), such as 5m.");
  return { url: values.url, project: values.project, agent, waitMs, failOpen: values["fail-open"] };
}

/** Says it in both ways that the agents know, since a shell can change a status, and its profile can print to stdout. */
function deny(message: string): never {
  const reason = visible(message);
  const hookSpecificOutput = {
    hookEventName: "PreToolUse",
    permissionDecision: "deny",
    permissionDecisionReason: reason,
  };
  try {
    writeSync(2, `${reason}\n`);
    writeSync(1, `${JSON.stringify({ hookSpecificOutput })}\n`);
  } finally {
    process.exit(denied);
  }
}
