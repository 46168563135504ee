import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createJsonTelemetry } from "@trajectory/aws";
import { limits } from "@trajectory/core";
import { type ConfigInput, resolveConfig } from "@trajectory/core/config";
import type { ScheduledJob } from "@trajectory/core/jobs";
import type { Backends, QueueName, Task } from "@trajectory/core/ports";
import { systemClock, type Telemetry } from "@trajectory/core/ports";
import { createRuntime, type Runtime } from "@trajectory/core/runtime";
import { type App, createApp } from "@trajectory/functions/api";
import { createWorker, type Worker } from "@trajectory/functions/tasks";
import { type LocalBackends, openBackends } from "@trajectory/local";
import type { Corpus } from "./corpus.ts";
import { type Gateway, gatewayTo } from "./gateway.ts";
import { withLatency } from "./latency.ts";

/** What another process needs to work on the same storage. */
export interface RigAddress {
  data: string;
  dynamodbUrl: string;
  key: string;
  aheadMs: number;
  latency: boolean;
}

export interface FunctionOptions {
  config?: ConfigInput;
  /** Whether its storage calls wait as they would on AWS. By default, as the rig's do. */
  latency?: boolean;
  wrap?: (backends: Backends) => Backends;
}

/** One function instance: its own caches, the whole API with auth and redaction on, and the background work. */
export interface BenchFunction {
  runtime: Runtime;
  app: App;
  api: Gateway;
  worker: Worker;
}

/** Dynalite and a folder, with no stream or timers: a measurement runs the functions that it is about. */
export class Rig {
  /** Set by `--latency`, for every rig that is made afterwards. */
  static latencyByDefault = false;
  /** Tasks that were sent, and that no one has run yet. */
  readonly #queued: Task[] = [];
  /** Wraps the backends of the seal function, which runs whenever another function sends it a task. */
  wrapSealer: FunctionOptions["wrap"];
  readonly backends: Backends;

  private constructor(
    opened: LocalBackends,
    readonly address: RigAddress,
  ) {
    const send = async (queue: QueueName, tasks: readonly Task[]): Promise<void> => {
      // Whoever starts a seal job waits for it, so those run at once.
      if (queue === "seal")
        for (const task of tasks)
          await this.#handle(this.coldFunction({ wrap: this.wrapSealer }).worker, task);
      else this.#queued.push(...tasks);
    };
    this.backends = { ...opened.backends, queue: { send } };
  }

  /** Runs `work` on new storage, or on that at `shared`. */
  static async use<T>(work: (rig: Rig) => Promise<T>, shared?: RigAddress): Promise<T> {
    const address = shared ?? {
      data: await mkdtemp(join(tmpdir(), "trajectory-bench-")),
      dynamodbUrl: "",
      key: "",
      aheadMs: 0,
      latency: Rig.latencyByDefault,
    };
    const clock = { ...systemClock, now: (): number => Date.now() + address.aheadMs };
    const opened = await openBackends({
      data: address.data,
      dynamodbUrl: shared?.dynamodbUrl,
      clock,
      // DynamoDB's own durability is part of the latency mode. Waiting for this disk too would flatter the ratios.
      flushTables: false,
      telemetry: strictTelemetry(),
    });
    try {
      const rig = new Rig(opened, address);
      address.dynamodbUrl = opened.dynamodbUrl;
      address.key ||= (
        await rig.coldFunction().runtime.keys.create({ name: "bench", role: "admin" }, "local")
      ).key;
      return await work(rig);
    } finally {
      await opened.close();
      if (!shared) await rm(address.data, { recursive: true, force: true });
    }
  }

  coldFunction({ config, wrap, latency = this.address.latency }: FunctionOptions = {}): BenchFunction {
    const backends = latency ? withLatency(this.backends) : this.backends;
    const runtime = createRuntime(wrap?.(backends) ?? backends, resolveConfig(config));
    const app = createApp(runtime, { auth: true });
    return {
      runtime,
      app,
      api: gatewayTo(app, this.address.key),
      worker: createWorker(runtime),
    };
  }

  advanceClock(ms: number): void {
    this.address.aheadMs += ms;
  }

  deadline(): number {
    return this.backends.clock.now() + limits.jobMsMax;
  }

  /** Runs a scheduled job, and all the tasks that follow from it. */
  async runJob(job: ScheduledJob, { worker } = this.coldFunction()): Promise<void> {
    await worker.runScheduled(job, this.deadline());
    await this.runTasks(worker);
  }

  async runTasks(worker: Worker): Promise<void> {
    for (let task = this.#queued.shift(); task; task = this.#queued.shift()) await this.#handle(worker, task);
  }

  #handle(worker: Worker, task: Task): Promise<void> {
    return worker.handleTask(task, { attempt: 1, deadline: this.deadline() });
  }

  /** Appends the corpus's events from `from` up to `to` to a session, and projects it. This is set-up, so it adds no latency. */
  async fill(
    corpus: Corpus,
    sessionId: string,
    { from = 0, to, perRequest }: { from?: number; to: number; perRequest: number },
  ): Promise<void> {
    const { api, runtime } = this.coldFunction({ latency: false });
    for (const body of corpus.bodies(from, to - from, perRequest)) await api.append(sessionId, body);
    await runtime.projector.project(sessionId);
  }

  /** Fills the sessions from `s<from>` up to `s<to>`, each with the corpus's first `events`. */
  async fillTeam(
    corpus: Corpus,
    { from = 0, to, events }: { from?: number; to: number; events: number },
  ): Promise<void> {
    const { api, runtime } = this.coldFunction({ latency: false });
    const bodies = [...corpus.bodies(0, events, 100)];
    for (let session = from; session < to; session++) {
      for (const body of bodies) await api.append(`s${session}`, body);
      await runtime.projector.project(`s${session}`);
    }
  }
}

/** Log lines are made, as on Lambda, and dropped. A figure from a run that raised an alarm would mean nothing. */
function strictTelemetry(): Telemetry {
  return {
    ...createJsonTelemetry(() => undefined),
    alarm(name, fields) {
      throw new Error(`The alarm ${name} was raised: ${JSON.stringify(fields)}`);
    },
  };
}
