import { setTimeout } from "node:timers/promises";
import { secondMs } from "@trajectory/core";
import { ApiError } from "./errors.ts";

const backoffFirstMs = 100;
export const backoffMsMax = 10 * secondMs;
/** A longer `Retry-After` is taken as this. */
export const retryAfterMsMax = 60 * secondMs;

/** How long the server asked, in its refusal, to be left alone. */
export function askedWaitMs(error: unknown): number {
  return error instanceof ApiError ? Math.min(error.retryAfterMs ?? 0, retryAfterMsMax) : 0;
}

/** How long to wait after `failures` in a row. The jitter keeps many clients from returning at once. */
export function backoffMs(failures: number, error?: unknown): number {
  const ceiling = Math.min(backoffFirstMs * 2 ** (failures - 1), backoffMsMax);
  return askedWaitMs(error) + (ceiling * (1 + Math.random())) / 2;
}

/** Waits, or throws the signal's own reason, as `fetch` does. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}
