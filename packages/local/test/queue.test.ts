import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { TrajectoryError } from "@trajectory/core";
import { systemClock } from "@trajectory/core/ports";
import { expect, it, onTestFinished, vi } from "vitest";
import { openQueue } from "../src/backends/queue.ts";
import { dataFolder } from "./data-folder.ts";

const everywhere = (handler) => ({ seal: handler, lifecycle: handler, worker: handler });

async function open(data: string, clock = systemClock) {
  const alarms = [];
  const telemetry = { info() {}, error() {}, alarm: (name) => alarms.push(name) };
  const queue = await openQueue({ data, clock, telemetry });
  onTestFinished(() => queue.close());
  return { queue, alarms };
}

it("delivers each task to its own queue's handler, a few at a time", async () => {
  const { queue } = await open(await dataFolder());
  const done = { seal: [], worker: [] };
  let [running, most] = [0, 0];
  await queue.send(
    "worker",
    Array.from({ length: 10 }, (_, n) => ({ kind: "part", n })),
  );
  await queue.send("seal", [{ kind: "seal" }]);
  queue.start({
    ...everywhere(async (task) => void done.seal.push(task.kind)),
    async worker(task) {
      most = Math.max(most, ++running);
      await setImmediate();
      running--;
      done.worker.push(task.n);
    },
  });
  await queue.idle();
  expect({ ...done, worker: done.worker.sort(), most }).toEqual({
    seal: ["seal"],
    worker: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9],
    most: 4,
  });
});

it("resumes after a restart with what was not done, delays included", async () => {
  const data = await dataFolder();
  const done = [];
  const handlers = everywhere(async (task) => void done.push(task.kind));
  const { queue: first } = await open(data);
  await first.send("worker", [{ kind: "now" }]);
  await first.send("worker", [{ kind: "later" }], 600);
  await first.close();

  for (const [aheadMs, expected] of [
    [0, ["now"]],
    [600_000, ["now", "later"]],
  ]) {
    const { queue } = await open(data, { ...systemClock, now: () => Date.now() + aheadMs });
    queue.start(handlers);
    await queue.idle();
    await queue.close();
    expect(done).toEqual(expected);
  }
});

it("tries a failing task five times, then sets it aside and raises the alarm", async () => {
  const data = await dataFolder();
  const { queue, alarms } = await open(data);
  const attempts = [];
  queue.start(
    everywhere(async (_, { attempt }) => {
      attempts.push(attempt);
      throw new Error("broken");
    }),
  );
  await queue.send("lifecycle", [{ kind: "job" }]);
  await queue.idle();
  expect([attempts, alarms]).toEqual([[1, 2, 3, 4, 5], ["job_failed"]]);
  expect(await readdir(join(data, "queue"))).toEqual(["dead"]);
  expect(await readdir(join(data, "queue", "dead"))).toHaveLength(1);
});

it("does not count the attempts that met a full disk", async () => {
  const { queue, alarms } = await open(await dataFolder());
  await queue.send("worker", [{ kind: "job" }]);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const attempts = [];
  queue.start(
    everywhere(async (_, { attempt }) => {
      if (attempts.push(attempt) <= 6) throw new TrajectoryError("unavailable", "disk_full", "No room.");
    }),
  );
  await vi.advanceTimersByTimeAsync(60_000);
  await queue.idle();
  expect([attempts, alarms]).toEqual([[1, 1, 1, 1, 1, 1, 1], []]);
});

it("closes while a running task waits for a seal, and leaves the other tasks for the next start", async () => {
  const data = await dataFolder();
  const { queue } = await open(data);
  let sealed: () => void;
  const seal = new Promise<void>((resolve) => {
    sealed = resolve;
  });
  queue.start({ seal: async () => sealed(), lifecycle: () => seal });
  await queue.send("lifecycle", [{ kind: "purge" }, { kind: "next" }]);
  const closed = queue.close();
  await queue.send("seal", [{ kind: "seal" }]);
  await closed;
  expect((await readdir(join(data, "queue"))).filter((name) => name.endsWith(".json"))).toHaveLength(1);
});
