import { isTransient } from "../errors.ts";
import type { Transport } from "../transport.ts";
import { deliver, type Report } from "./chunk.ts";
import { asFailure } from "./sender.ts";
import type { Leftover } from "./spool.ts";

/** Delivers what dead processes left of other sessions. Returns false if an outage interrupted it. */
export async function deliverLeftovers(
  transport: Transport,
  leftovers: Leftover[],
  report: Report,
  signal: AbortSignal,
): Promise<boolean> {
  // A file must not overtake an earlier one of its session.
  const blocked = new Set<string>();
  for (const file of leftovers) {
    if (!file.finished) blocked.add(file.sessionTag);
    if (blocked.has(file.sessionTag)) continue;
    try {
      await deliver(transport, file, report, signal);
    } catch (error) {
      if (signal.aborted || isTransient(error)) return false;
      blocked.add(file.sessionTag);
      report(asFailure(error, `${file.path} stays in the spool`));
    }
  }
  return true;
}
