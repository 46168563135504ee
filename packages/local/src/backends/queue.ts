import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { limits, messageOf, parseJson, secondMs, stringifyJson, TrajectoryError } from "@trajectory/core";
import type { Clock, Telemetry } from "@trajectory/core/ports";
import {
  type QueueName,
  queueNames,
  type Task,
  type TaskHandler,
  type TaskQueue,
  taskAttemptsMax,
} from "@trajectory/core/ports";
import { type FileWriter, ifAbsent, openFileWriter } from "./files.ts";
import { folderFault } from "./folder-fault.ts";

/** The wait before a task's second attempt. It doubles with each further one. */
const retryMs = 250;
/** The wait before a task that met a full or failing disk is delivered again. */
const diskRetryMs = 5 * secondMs;
const tasksAtOnce: Record<QueueName, number> = { seal: 1, lifecycle: 1, worker: 4, notify: 4 };

type Handlers = Partial<Record<QueueName, TaskHandler>>;

export interface QueueOptions {
  data: string;
  clock: Clock;
  telemetry: Telemetry;
}

export interface LocalQueue extends TaskQueue {
  /** Begins delivering from these queues, starting with the tasks that an earlier process left. */
  start(handlers: Handlers): void;
  /** Resolves when no task is running, ready or about to be retried. It does not wait out a task's delay. */
  idle(): Promise<void>;
  /** Waits for the tasks that are running. The rest stay in the folder. */
  close(): Promise<void>;
}

/** The content of a file under `queue/`, which stays there until its task has succeeded or been moved to `queue/dead/`. */
type Message = { queue: QueueName; task: Task; dueAt: number; failures: number };
type Entry = { name: string; message: Message };

export async function openQueue(options: QueueOptions): Promise<LocalQueue> {
  const folder = join(options.data, "queue");
  try {
    await mkdir(join(folder, "dead"), { recursive: true });
    const queue = new FolderQueue(folder, await openFileWriter(options.data), options);
    await queue.resume();
    return queue;
  } catch (error) {
    throw folderFault(options.data, error);
  }
}

class FolderQueue implements LocalQueue {
  readonly #ready: Record<QueueName, Entry[]> = { seal: [], lifecycle: [], worker: [], notify: [] };
  readonly #running: Record<QueueName, number> = { seal: 0, lifecycle: 0, worker: 0, notify: 0 };
  readonly #waiting = new Map<NodeJS.Timeout, Message>();
  readonly #whenIdle: (() => void)[] = [];
  readonly #handlers: Handlers = {};
  #closed = false;

  constructor(
    private readonly folder: string,
    private readonly writer: FileWriter,
    private readonly effects: QueueOptions,
  ) {}

  async resume(): Promise<void> {
    for (const name of (await readdir(this.folder)).filter((name) => name.endsWith(".json")).sort()) {
      const text = await readFile(join(this.folder, name), "utf8").catch(ifAbsent);
      if (text) this.#schedule({ name, message: parseJson(text) as Message });
    }
  }

  send = async (queue: QueueName, tasks: readonly Task[], delaySeconds = 0): Promise<void> => {
    for (const task of tasks) {
      const dueAt = this.effects.clock.now() + delaySeconds * secondMs;
      await this.#store({
        name: `${dueAt}-${randomUUID()}.json`,
        message: { queue, task, dueAt, failures: 0 },
      });
    }
  };

  start(handlers: Handlers): void {
    Object.assign(this.#handlers, handlers);
    this.#dispatch();
  }

  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#whenIdle.push(resolve);
      this.#dispatch();
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.idle();
    for (const timer of this.#waiting.keys()) clearTimeout(timer);
    this.#waiting.clear();
  }

  /** A purge or an export that is running may wait for a seal, so seals go on until those have ended. */
  #isOpen(queue: QueueName): boolean {
    return !this.#closed || (queue === "seal" && this.#running.lifecycle + this.#running.worker > 0);
  }

  async #store(entry: Entry): Promise<void> {
    await this.writer
      .replace(join(this.folder, entry.name), stringifyJson(entry.message))
      .catch((error: unknown) => {
        throw folderFault(this.writer.data, error);
      });
    this.#schedule(entry);
  }

  #schedule(entry: Entry): void {
    if (!this.#isOpen(entry.message.queue)) return;
    const enqueue = () => {
      this.#ready[entry.message.queue].push(entry);
      this.#dispatch();
    };
    const waitMs = entry.message.dueAt - this.effects.clock.now();
    if (waitMs <= 0) {
      enqueue();
      return;
    }
    const timer = setTimeout(() => {
      this.#waiting.delete(timer);
      enqueue();
    }, waitMs);
    this.#waiting.set(timer, entry.message);
  }

  #dispatch(): void {
    for (const queue of queueNames) {
      const handler = this.#handlers[queue];
      if (!this.#isOpen(queue)) this.#ready[queue] = [];
      if (!handler) continue;
      const entries = this.#ready[queue].splice(0, tasksAtOnce[queue] - this.#running[queue]);
      this.#running[queue] += entries.length;
      for (const entry of entries) void this.#run(entry, handler);
    }
    if (queueNames.some((queue) => this.#running[queue] > 0 || this.#ready[queue].length > 0)) return;
    if (!this.#closed && [...this.#waiting.values()].some((message) => message.failures > 0)) return;
    for (const resolve of this.#whenIdle.splice(0)) resolve();
  }

  async #run(entry: Entry, handler: TaskHandler): Promise<void> {
    const { queue, task } = entry.message;
    try {
      await this.#deliver(entry, handler);
    } catch (error) {
      // The disk is at fault and not the task, so this attempt does not count. The task's file is unchanged.
      const { clock, telemetry } = this.effects;
      telemetry.error("task postponed", { queue, kind: task.kind, error: messageOf(error) });
      this.#schedule({ ...entry, message: { ...entry.message, dueAt: clock.now() + diskRetryMs } });
    }
    this.#running[queue]--;
    this.#dispatch();
  }

  async #deliver({ name, message }: Entry, handler: TaskHandler): Promise<void> {
    const { clock, telemetry } = this.effects;
    const attempt = message.failures + 1;
    try {
      await handler(message.task, { attempt, deadline: clock.now() + limits.jobMsMax });
    } catch (error) {
      if (error instanceof TrajectoryError && error.code === "disk_full") throw error;
      const fields = { queue: message.queue, kind: message.task.kind, attempt, error: messageOf(error) };
      if (attempt >= taskAttemptsMax) {
        telemetry.alarm("job_failed", fields);
        return rename(join(this.folder, name), join(this.folder, "dead", name));
      }
      telemetry.error("task failed", fields);
      const dueAt = clock.now() + retryMs * 2 ** message.failures;
      return this.#store({ name, message: { ...message, dueAt, failures: attempt } });
    }
    await rm(join(this.folder, name), { force: true });
  }
}
