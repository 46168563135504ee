/** The DeepSeek Harness plugin. It records each session as it happens, and can guard its calls and take messages. */
import { join } from "node:path";
import { asString, secondMs, visible } from "@trajectory/core";
import { nameSchema } from "@trajectory/core/events";
import { sessionIdOf } from "@trajectory/importers/ids";
import { resumptionOf } from "@trajectory/importers/resume-mark";
import { DSHClient } from "@trajectory/sdk";
import * as z from "zod";
import { checkCall } from "../guard/check.ts";
import { waitMsDefault } from "../guard/timing.ts";
import { stateFolder } from "../state-folder.ts";
import type { Harness, HarnessSession, ToolExecution } from "./harness.ts";
import { Inbox } from "./inbox.ts";
import { Recording } from "./recording.ts";

export const name = "trajectory";

const agentName = "deepseek-harness";
/** The harness ends its process 5 seconds after it begins to shut down. What is not sent by then stays in the spool. */
const closeSeconds = 3;
/** How long a check waits for the events before it, so that it stands in its place in the log. */
const catchUpSeconds = 2;

/** A misspelt `guard` must not leave the agent unguarded, so an unknown setting stops the harness. */
const settingsSchema = z.strictObject({
  url: z.string().optional(),
  project: nameSchema.optional(),
  guard: z.boolean().default(false),
  waitSeconds: z
    .number()
    .min(0)
    .default(waitMsDefault / secondMs),
  failOpen: z.boolean().default(false),
  messages: z.boolean().default(false),
});

export type PluginSettings = z.input<typeof settingsSchema>;

const warn = (text: string): void => console.warn(visible(`trajectory: ${text}`));

export function apply(harness: Harness, given?: PluginSettings | null): void {
  const parsed = settingsSchema.safeParse(given ?? {});
  if (!parsed.success)
    throw new Error(`The Trajectory plugin's config is wrong: ${z.prettifyError(parsed.error)}`);
  const { url: baseUrl, project, guard, waitSeconds, failOpen, messages } = parsed.data;
  const client = new DSHClient({ baseUrl });
  const inbox = messages ? new Inbox(harness, client, agentName, warn) : undefined;
  const recordings = new Map<HarnessSession, Recording>();
  const closing = new Set<Promise<unknown>>();

  function recordingOf(session: HarnessSession): Recording {
    const known = recordings.get(session);
    if (known) return known;
    const sessionId = sessionIdOf(resumptionOf(session.id)?.sessionId ?? session.id);
    const options = { project, spoolDir: join(stateFolder(), "spool"), exitWait: closeSeconds };
    const recording = new Recording(client, sessionId, session, options);
    recordings.set(session, recording);
    if (session.header.origin !== "subagent") inbox?.open(session, recording);
    return recording;
  }

  function close(session: HarnessSession): void {
    const recording = recordings.get(session);
    if (!recording) return;
    recordings.delete(session);
    const done = Promise.all([recording.recorder.close({ wait: closeSeconds }), inbox?.close(session)]);
    closing.add(done);
    void done.finally(() => closing.delete(done));
  }

  async function check({ agent, callId, name: tool, arguments: params, signal }: ToolExecution) {
    const recording = agent && recordingOf(agent.session);
    await recording?.recorder.flush({ wait: catchUpSeconds });
    const call = {
      callId: recording?.proposalIdOf(callId) ?? callId,
      tool,
      params,
      cwd: asString(agent?.session.header.cwd),
      agent: agentName,
    };
    const options = { wait: waitSeconds, project, failOpen, signal };
    return checkCall(client, recording?.sessionId ?? strayCalls, call, options);
  }
  /** The session for calls that another plugin makes on no agent's behalf. They are held against the rules too. */
  const strayCalls = `dsh-${crypto.randomUUID()}`;

  // Each event is in the spool when its listener returns, so the harness's flushes need not wait for the network.
  harness.on("session/created", (session) => void recordingOf(session));
  harness.on("session/event", (session, row) => recordingOf(session).add(row));
  harness.on("session/disposed", close);
  harness.effect(() => async () => {
    for (const session of [...recordings.keys()]) close(session);
    await Promise.all(closing);
  });
  if (!guard) return;
  // It comes first, so that no other plugin can allow a call past it. If it throws, the harness fails the call.
  harness.on(
    "tools/pre-execute",
    async (call, next) => {
      const { allowed, message } = await check(call);
      return allowed ? next() : { kind: "deny", reason: message };
    },
    { prepend: true },
  );
}
