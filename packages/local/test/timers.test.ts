import { minuteMs } from "@trajectory/core";
import { resolveConfig } from "@trajectory/core/config";
import { scheduleOf } from "@trajectory/core/jobs";
import { expect, it, onTestFinished, vi } from "vitest";
import { startTimers } from "../src/timers.ts";

it("stops after the job that is running, although others are due", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const config = resolveConfig({});
  const [first, ...others] = scheduleOf(config);
  const started = [];
  const timers = startTimers(config, async (job) => void started.push(job));
  vi.advanceTimersByTime(minuteMs);
  await timers.stop();
  expect(others).not.toEqual([]);
  expect(started).toEqual([first.job]);
});
