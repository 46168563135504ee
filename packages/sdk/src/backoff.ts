import { setTimeout } from "node:timers/promises";
import { ApiError } from "./errors.ts";
import { sdkLimits } from "./limits.ts";

/** How long to wait after `failures` in a row. The jitter keeps many clients from returning at once. */
export function backoffMs(failures: number, error?: unknown): number {
  const ceiling = Math.min(sdkLimits.backoffFirstMs * 2 ** (failures - 1), sdkLimits.backoffMsMax);
  const asked = error instanceof ApiError ? (error.retryAfterMs ?? 0) : 0;
  return Math.min(asked, sdkLimits.retryAfterMsMax) + (ceiling * (1 + Math.random())) / 2;
}

/** Waits, or throws the signal's own reason, as `fetch` does. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}
