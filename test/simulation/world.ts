import { generateKeyPairSync, sign } from "node:crypto";
import { limits, minuteMs, TrajectoryError } from "@trajectory/core";
import type { Config } from "@trajectory/core/config";
import type { Backends } from "@trajectory/core/ports";
import { type QueueName, type Task, taskAttemptsMax } from "@trajectory/core/ports";
import { createRuntime, type Runtime } from "@trajectory/core/runtime";
import { createWorker } from "@trajectory/functions/tasks";
import { intercept, type StorageCall } from "../support/faults.ts";
import type { Dice } from "./dice.ts";
import { Instance } from "./instance.ts";
import { drained, memoryLog, memoryObjects, memoryRows } from "./memory-stores.ts";
import { Truth } from "./truth.ts";
import { VirtualTime } from "./virtual-time.ts";

const keys = generateKeyPairSync("ed25519");
const publicKey = Buffer.from(keys.publicKey.export({ format: "jwk" }).x, "base64url");
const signer = {
  publicKey: async () => publicKey,
  sign: async (message) => sign(null, message, keys.privateKey),
};

const writes = new Set(["put", "create", "replace", "delete", "erase", "eraseOldVersions", "send"]);

const apiInstances = 3;

/** Each sealer's clock is behind by up to this, so that only the ledger's own rule keeps its times in order. */
export const sealerLagMsMax = 5000;

export type Outcome<T> = { value: T } | { error: TrajectoryError } | { killed: true };

export interface WorldOptions {
  dice: Dice;
  config: Config;
  /** The chance that a storage call goes wrong. */
  faultRate: number;
  unconditionalPuts?: boolean;
  prepare?: (runtime: Runtime) => void;
}

/** AWS as the functions meet it: stores, a stream and queues that are slow, repeat themselves and fail. */
export class World {
  readonly time = new VirtualTime();
  readonly data = memoryObjects(this.time.now, true);
  readonly exports = memoryObjects(this.time.now);
  readonly checkpoints = memoryObjects(this.time.now);
  readonly truth = new Truth(this.data, this.time.now);
  readonly backends: Backends;
  readonly rowStores: ReturnType<typeof memoryRows>[];
  readonly dice: Dice;
  faultRate: number;
  /** Tasks and stream records that are still to be handled. */
  inFlight = 0;
  calls = 0;
  readonly #pools = new Map<string, Instance[]>();

  constructor(private readonly options: WorldOptions) {
    const { time, truth, data, exports, checkpoints } = this;
    const { dice } = options;
    this.dice = dice;
    this.faultRate = options.faultRate;
    const onStored = (commit) => {
      truth.committed(commit);
      this.#streamRecord(commit.sessionId);
    };
    this.rowStores = [
      memoryRows((catchUp) =>
        this.faultRate > 0 ? time.after(dice.pick([0, 20, 3000]), catchUp) : catchUp(),
      ),
      memoryRows(),
      memoryRows(),
    ];
    const [catalog, control, ledger] = this.rowStores;
    this.backends = {
      ...memoryLog({
        pageSize: dice.pick([2, 5, 50]),
        onStored,
        onDeleted: (commit) => truth.deleted(commit),
        unconditional: options.unconditionalPuts,
      }),
      catalog,
      control,
      ledger,
      data,
      exports,
      checkpoints,
      signer,
      queue: {
        send: async (queue, tasks, delaySeconds = 0) => this.#enqueue(queue, tasks, delaySeconds * 1000),
      },
      clock: time,
      random: dice,
      telemetry: {
        info() {},
        error() {},
        alarm: (name, fields) =>
          truth.require(
            name === "job_failed" && fields?.stack === undefined,
            `alarm ${name}: ${JSON.stringify(fields)}`,
          ),
      },
    };
  }

  /** One of a function's few warm instances, or a cold one in the place of one that died. */
  instanceOf(functionName: string, instances = 2) {
    const pool = this.#pools.get(functionName) ?? [];
    const slot = this.dice.below(instances);
    if (!pool[slot] || pool[slot].dead)
      pool[slot] = this.coldInstance(functionName === "seal" ? this.dice.below(sealerLagMsMax) : 0);
    this.#pools.set(functionName, pool);
    return pool[slot];
  }

  coldInstance(lagMs = 0) {
    const { time } = this;
    const instance = new Instance();
    const backends = intercept(this.backends, (call, perform) => this.#call(instance, call, perform));
    backends.clock = {
      now: () => time.now() - lagMs,
      sleep: (ms) => time.sleep(ms).then(() => instance.standstill),
    };
    instance.runtime = createRuntime(backends, this.options.config);
    instance.runtime.projector.sliceRecordsMax = this.dice.pick([4, 1000, 1000]);
    instance.worker = createWorker(instance.runtime);
    this.options.prepare?.(instance.runtime);
    return instance;
  }

  callApi<T>(work: (runtime: Runtime) => Promise<T>) {
    return this.invoke(this.instanceOf("api", apiInstances), ({ runtime }) => work(runtime));
  }

  /** Runs `work` until it ends, its instance dies, or Lambda's time limit kills it. */
  invoke<T>(
    instance: Instance,
    work: (instance: Instance, deadline: number) => Promise<T>,
  ): Promise<Outcome<T>> {
    return new Promise((resolve) => {
      const killed = () => resolve({ killed: true });
      instance.begin(killed);
      this.time.after(limits.jobMsMax, () => instance.isRunning(killed) && instance.kill());
      const failed = (error) => {
        if (!(error instanceof TrajectoryError) || error.kind === "corrupt")
          this.truth.violations.push(`threw ${error.stack}`);
        return { error };
      };
      work(instance, this.time.now() + limits.jobMsMax)
        .then((value) => ({ value }), failed)
        .then((outcome) => {
          instance.end(killed);
          resolve(outcome);
        });
    });
  }

  async #call(instance: Instance, { store, method, args }: StorageCall, perform: () => Promise<unknown>) {
    const { dice, time } = this;
    this.calls++;
    // An upload takes effect when its last byte is in.
    if (method === "create") args[1] = await drained(args[1] as Uint8Array);
    const fault = dice.chance(this.faultRate)
      ? dice.pick(["throttle", "lost", "retried", "late", "stall", "die before", "die after"])
      : "";
    // The many partitions of the catalog's indexes are mostly empty, and waiting for each would only slow the run.
    if (fault || store !== "catalog" || method !== "query")
      await time.sleep(fault === "stall" ? dice.below(9 * minuteMs) : dice.below(20));
    // A call that was frozen may thaw after the faults have ended, in the run that is to put things right.
    if (fault === "die before" && this.faultRate > 0) instance.kill();
    // A call that is under way at a freeze has either left already, or leaves after the thaw.
    if (instance.dead || (instance.standstill && dice.chance(0.5))) await instance.standstill;
    if (fault === "throttle") throw new TrajectoryError("overloaded", "throttled", "Throttled.");

    if (fault === "late" && writes.has(method)) time.after(dice.below(minuteMs), perform);
    let result = fault === "late" ? undefined : await perform();
    if (fault === "retried") {
      await time.sleep(dice.below(200));
      result = await perform();
    }
    if (fault === "die after" && this.faultRate > 0) instance.kill();
    while (instance.standstill) await instance.standstill;
    if (fault === "lost" || fault === "late")
      throw new TrajectoryError("unavailable", "timed_out", "Timed out.");
    return result;
  }

  /** How often something that is sent once arrives. */
  #copies = (mayDrop: boolean) =>
    this.faultRate > 0 ? this.dice.pick(mayDrop ? [0, 1, 1, 1, 2] : [1, 1, 1, 1, 2]) : 1;

  #streamRecord(sessionId: string) {
    for (let copies = this.#copies(true); copies > 0; copies--) {
      const lateMs = this.faultRate > 0 ? this.dice.pick([50, 1000, minuteMs, 20 * minuteMs]) : 50;
      this.#deliver(lateMs, () =>
        this.invoke(this.instanceOf("project"), ({ runtime }) => runtime.projector.project(sessionId)),
      );
    }
  }

  #enqueue(queue: QueueName, tasks: readonly Task[], delayMs: number) {
    for (const task of tasks) {
      for (let copies = this.#copies(false); copies > 0; copies--) {
        this.#deliver(delayMs + this.dice.below(100), async () => {
          for (let attempt = 1; attempt <= taskAttemptsMax; attempt++) {
            const outcome = await this.invoke(this.instanceOf(queue), ({ worker }, deadline) =>
              worker.handleTask(task, { attempt, deadline }),
            );
            if ("value" in outcome) return;
            await this.time.sleep(minuteMs);
          }
        });
      }
    }
  }

  #deliver(afterMs: number, handle: () => Promise<unknown>) {
    this.inFlight++;
    this.time.after(afterMs, () => handle().then(() => this.inFlight--));
  }

  async drain() {
    for (let pauseMs = 500; this.inFlight > 0; pauseMs *= 1.5) await this.time.sleep(pauseMs);
  }
}
