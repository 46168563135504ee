import { limits, minuteMs, secondMs } from "@trajectory/core";

const MiB = 1024 * 1024;

export const sdkLimits = {
  /** Longer than the gateway's 30 seconds, so that its own answer arrives first. */
  requestMsDefault: 40 * secondMs,
  retriesDefault: 4,
  backoffFirstMs: 100,
  backoffMsMax: 10 * secondMs,
  retryAfterMsMax: 60 * secondMs,
  /** Even a wait of zero gets the time to look once. */
  waitMsMin: 500,
  redirectsMax: 5,
  /** Below this, gzip costs more than it saves. */
  gzipBytesMin: 1024,
  batchEventsMax: limits.requestEventsMax,
  /** Before gzip. A larger event travels alone. */
  batchBytesMax: 2 * MiB,

  /** How long a recorder gathers events before it sends them. */
  lingerMsDefault: 200,
  memoryBytesDefault: 64 * MiB,
  flushSecondsDefault: 30,
  exitSecondsDefault: 5,
  /** How many batches a process that is ending reads into memory to send. */
  exitChunksMax: 64,
  // A spool file is written for a minute at most, so one untouched for ten is finished, whoever owns it.
  spoolFileOpenMsMax: minuteMs,
  spoolFileFinishedMs: 10 * minuteMs,
} as const;
