import type { Config } from "@trajectory/core/config";
import type { Backends, TaskHandler } from "@trajectory/core/ports";
import { createRuntime, type Runtime } from "@trajectory/core/runtime";
import { createWorker, type Worker } from "@trajectory/functions/tasks";
import { type BackendOptions, type LocalBackends, openBackends } from "./backends/open.ts";
import { type LocalQueue, openQueue } from "./backends/queue.ts";
import { LocalStream } from "./stream.ts";

export interface ServiceOptions extends BackendOptions {
  config: Config;
  /** Lets a test or benchmark count storage calls, or make them fail. */
  wrapBackends?: (backends: Backends) => Backends;
}

/** The storage and the background work of every Lambda function, in one process and without the HTTP API. */
export interface LocalService extends Omit<LocalBackends, "backends"> {
  runtime: Runtime;
  worker: Worker;
  stream: LocalStream;
  queue: LocalQueue;
}

export async function openService(options: ServiceOptions): Promise<LocalService> {
  const opened = await openBackends(options);
  const { clock, telemetry } = opened.backends;
  const queue = await openQueue({ data: options.data, clock, telemetry }).catch(async (error: unknown) => {
    await opened.close();
    throw error;
  });
  const stream = new LocalStream(telemetry);
  const backends = { ...opened.backends, queue, commits: stream.watch(opened.backends.commits) };
  const runtime = createRuntime(options.wrapBackends?.(backends) ?? backends, options.config);
  const worker = createWorker(runtime);
  stream.start((sessionId) => runtime.projector.project(sessionId), runtime.catalog.walk());

  // Jobs find their work in the catalog, so they wait for pending projections in order to cover every earlier append.
  const handle: TaskHandler = async (task, delivery) => {
    if (task.kind === "job" || task.kind === "export.advance") await stream.settled();
    await worker.handleTask(task, delivery);
  };
  queue.start({ seal: handle, lifecycle: handle, worker: handle });

  async function close(): Promise<void> {
    await queue.close();
    await stream.close();
    await opened.close();
  }
  return { ...opened, runtime, worker, stream, queue, close };
}
