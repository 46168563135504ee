import { minuteMs } from "@trajectory/core";
import type { Config } from "@trajectory/core/config";
import { type ScheduledJob, scheduleOf } from "@trajectory/core/jobs";

export interface Timers {
  /** Waits for a job that is running, and starts no other. */
  stop(): Promise<void>;
}

/**
 * Runs the scheduled jobs one at a time. Each is first due a minute after the start, since a laptop's
 * server may never live as long as its interval. A job that throws has raised its own alarm.
 */
export function startTimers(config: Config, run: (job: ScheduledJob) => Promise<void>): Timers {
  const schedule = scheduleOf(config).map((entry) => ({ ...entry, dueAt: 0 }));
  let running: Promise<void> | undefined;
  let stopped = false;
  async function runDue(): Promise<void> {
    for (const entry of schedule) {
      if (stopped || Date.now() < entry.dueAt) continue;
      entry.dueAt = Date.now() + entry.everyMs - minuteMs / 2;
      await run(entry.job).catch(() => undefined);
    }
  }
  const timer = setInterval(() => {
    running ??= runDue().finally(() => {
      running = undefined;
    });
  }, minuteMs);
  return {
    async stop() {
      stopped = true;
      clearInterval(timer);
      await running;
    },
  };
}
