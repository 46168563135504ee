import { minuteMs } from "./limits.ts";

/**
 * How long a client waits before its next poll, when nothing has happened for `quietMs`. Clients poll rather
 * than ask the server to wait, because a request that waits holds a Lambda function and is billed for it.
 *
 * With time for the request itself, news is noticed within 2 seconds in the first minute and within 10 after it.
 * The Python SDK keeps the same schedule.
 */
export function pollDelayMs(quietMs: number): number {
  return Math.min(Math.max(quietMs / 4, 250), quietMs < minuteMs ? 1500 : 9000);
}
