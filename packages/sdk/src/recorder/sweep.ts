import { isTransient } from "../errors.ts";
import type { Transport } from "../transport.ts";
import { deliver, type Report } from "./chunk.ts";
import { asFailure } from "./sender.ts";
import type { Leftover } from "./spool.ts";

/** Delivers what dead processes left of other sessions. False when an outage cut it short. */
export async function sweep(
  transport: Transport,
  leftovers: Leftover[],
  report: Report,
  signal: AbortSignal,
): Promise<boolean> {
  // A file must not overtake an earlier one of its session.
  const held = new Set<string>();
  for (const file of leftovers) {
    if (!file.finished) held.add(file.sessionTag);
    if (held.has(file.sessionTag)) continue;
    try {
      await deliver(transport, file, report, signal);
    } catch (error) {
      if (signal.aborted || isTransient(error)) return false;
      held.add(file.sessionTag);
      report(asFailure(error, `${file.path} stays in the spool`));
    }
  }
  return true;
}
