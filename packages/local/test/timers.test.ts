import { minuteMs } from "@trajectory/core";
import { resolveConfig } from "@trajectory/core/config";
import { scheduleOf } from "@trajectory/core/jobs";
import { expect, it, onTestFinished, vi } from "vitest";
import { startTestServer } from "../../../test/support/server.ts";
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

it("runs the lifecycle job although old downloads cannot be expired, and logs why they were not", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const wrapBackends = (backends) => {
    const list = (prefix, after) => {
      if (prefix === "sessions/") throw new Error("The folder cannot be read.");
      return backends.exports.list(prefix, after);
    };
    return { ...backends, exports: { ...backends.exports, list } };
  };
  const { telemetry, close } = await startTestServer({ timers: true, wrapBackends });
  onTestFinished(close);
  const finished = new Promise((resolve) => {
    vi.spyOn(telemetry, "info").mockImplementation((message, fields) => {
      if (message === "job finished" && fields.job === "lifecycle") resolve();
    });
  });
  vi.advanceTimersByTime(minuteMs);
  await finished;
  expect(telemetry.lines).toContainEqual(
    expect.objectContaining({ level: "error", message: "exports not expired" }),
  );
});
