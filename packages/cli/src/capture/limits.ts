import { limits, minuteMs, secondMs } from "@trajectory/core";

export const captureLimits = {
  /** What waits in memory before it is sent. */
  queuedEventsMax: limits.requestEventsMax,
  queuedCharsMax: 1_500_000,
  /** Problems listed for one file. All are counted. */
  problemsListedMax: 100,
  /** How much of what was sent is compared, to notice that a file was rewritten. */
  fingerprintBytes: 512,
  /** How much of a long backlog an outage can cause to be sent twice. */
  cursorStepBytes: 8 * 1024 * 1024,
  /** Growing files that a watcher goes on with where it stopped. Others are read again, but not sent again. */
  openReadersMax: 32,
  scanPauseMsMin: secondMs,
  scanPauseMsMax: 5 * secondMs,
  /** How long a file whose session the server refused is left alone. */
  refusedPauseMs: 10 * minuteMs,
  hookWaitMsDefault: 2 * secondMs,
  hookWorkMsMax: 15 * minuteMs,
  hookLogBytesMax: 1024 * 1024,
} as const;
