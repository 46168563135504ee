import { randomBytes } from "node:crypto";
import { limits } from "@trajectory/core";
import { localCaller } from "@trajectory/core/auth";
import { type ConfigInput, resolveConfig } from "@trajectory/core/config";
import { parseBatch } from "@trajectory/core/events";
import type { Backends } from "@trajectory/core/ports";
import { createRuntime, type Runtime } from "@trajectory/core/runtime";
import { createWorker } from "@trajectory/functions/tasks";
import { type LocalBackends, openBackends } from "@trajectory/local";
import { movableClock, recordingTelemetry, removeFolder, temporaryFolder } from "../support/server.ts";

export const append = (runtime: Runtime, sessionId: string, events: unknown, caller = localCaller) =>
  runtime.log.append({ ...parseBatch(JSON.stringify(events), sessionId), sessionId, caller });

export async function idsIn({ log }: Runtime, sessionId: string) {
  const ids: string[] = [];
  for await (const records of log.records(await log.open(sessionId)))
    ids.push(...records.map(({ header }) => header.id));
  return ids.slice(1);
}

/** Too large, even compressed, for a commit item. */
export const bulky = (id: string) => ({
  id,
  type: "custom",
  data: { noise: randomBytes(36_000).toString("base64") },
});

/** Dynalite and a folder with no server and no stream, on which a test starts as many functions as it likes. */
export async function openRig(folder?: string) {
  const data = folder ?? (await temporaryFolder());
  const clock = movableClock();
  const telemetry = recordingTelemetry();
  const opened: LocalBackends = await openBackends({ data, clock, telemetry });
  const deadline = () => clock.now() + limits.jobMsMax;
  let config = resolveConfig({});

  // A job that another one starts runs at once, in a function of its own.
  const queue = {
    async send(_queue, tasks) {
      for (const task of tasks)
        await createWorker(coldFunction()).handleTask(task, { attempt: 1, deadline: deadline() });
    },
  };
  const backends: Backends = { ...opened.backends, queue };
  const coldFunction = (on: Backends = backends) => createRuntime(on, config);
  return {
    backends,
    clock,
    telemetry,
    deadline,
    coldFunction,
    configure(input: ConfigInput) {
      config = resolveConfig(input);
    },
    async close() {
      await opened.close();
      await removeFolder(data);
    },
  };
}

export type Rig = Awaited<ReturnType<typeof openRig>>;
