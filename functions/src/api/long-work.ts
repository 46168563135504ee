import { limits } from "@trajectory/core";
import type { Commit } from "@trajectory/core/ports";
import type { AppOptions } from "./options.ts";

/** Handling a record takes about as long as reading this many more bytes. */
const recordOverheadBytes = 400;

/** Whether reading a session up to `seq` might outlast the gateway. The first records may hold most of its bytes. */
export function needsJob(options: AppOptions, head: Commit, seq = head.last): boolean {
  const bytes = Math.min(head.sizeBytes, seq * limits.recordBytesMax) + seq * recordOverheadBytes;
  return bytes > (options.inlineWorkBytesMax ?? limits.inlineWorkBytesMax);
}
