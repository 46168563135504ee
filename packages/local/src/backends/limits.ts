import { hourMs, minuteMs, secondMs } from "@trajectory/core";

export const localLimits = {
  clockCheckMs: 5 * secondMs,
  /** A gap this long between two looks at the clock is a jump. */
  clockJumpMs: minuteMs,
  /** An unfinished upload this old belongs to a process that died. */
  abandonedUploadMs: hourMs,
  /** Up to this, bytes are written on the main thread, in less time than it takes to wake another. */
  smallWriteBytesMax: 256 * 1024,
  /** The wait before a task's second attempt. It doubles with each further one. */
  taskRetryMs: 250,
  tasksAtOnce: { seal: 1, lifecycle: 1, worker: 4 },
} as const;
