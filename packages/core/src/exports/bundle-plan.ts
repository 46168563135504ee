import { TrajectoryError } from "../base/errors.ts";
import type { BundlePlan } from "../bundle/layout.ts";
import { bundleLimits } from "../bundle/limits.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Entry } from "../proof/leaf.ts";
import type { Span } from "../proof/tree.ts";
import type { ExportFilter } from "./export.ts";

export type BundlePeriod = Partial<Pick<ExportFilter, "from" | "to" | "by">>;

/** `marker` is the index of the marker that the bundle's own seal added. */
export async function planBundle(ledger: Ledger, period: BundlePeriod, marker: number): Promise<BundlePlan> {
  const now = (await ledger.leaf(marker)).leaf.time;
  const from = Math.max(period.from ?? 0, 0);
  if (from > now) {
    const detail = "A bundle's period cannot start in the future, since nothing there is sealed yet.";
    throw new TrajectoryError("invalid", "invalid_request", detail);
  }
  // History may be imported late, so by the events' own time only "until now" is sure to hold it all.
  const to = period.by === "received" ? Math.max(from, Math.min(period.to ?? now, now)) : now;
  return { sealed: { from, to }, stretch: await ledger.stretch(from, to, marker + 1) };
}

export interface Part extends Span {
  events: number;
}

/** Cuts a stretch into pieces of bounded work. The same stretch always gives the same parts. */
export async function* planParts(leaves: AsyncIterable<Entry>): AsyncGenerator<Part> {
  let part: Part | undefined;
  let bytes = 0;
  for await (const { index, leaf } of leaves) {
    if (leaf.type !== "seal") continue;
    const events = (part?.events ?? 0) + leaf.to.seq - leaf.from.seq;
    part = { start: part?.start ?? index, end: index + 1, events };
    bytes += leaf.bytes;
    const { partLeavesMax, partEventsMax, partBytesMax } = bundleLimits;
    if (part.end - part.start < partLeavesMax && events < partEventsMax && bytes < partBytesMax) continue;
    yield part;
    [part, bytes] = [undefined, 0];
  }
  if (part) yield part;
}
