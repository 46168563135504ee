/**
 * A wrong clock can misdate leaves, and since times never decrease, one that was far ahead misdates all that follow.
 * Leaves cannot be corrected, so a bundle takes in the misdated leaves that hold events of its period.
 */
import { isKind } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { isAmongAheadTimes } from "../ledger/clock-check.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { batchLeavesMax } from "../ledger/rows.ts";
import type { SessionLog } from "../ledger/session-log.ts";
import type { Leaf } from "../proof/leaf.ts";
import type { Span } from "../proof/tree.ts";
import type { BundlePlan } from "./layout.ts";

interface Sources {
  ledger: Ledger;
  log: SessionLog;
  /** The times at which seals found the ledger ahead of the clock. */
  aheadAt: readonly number[];
}

/**
 * Whether a leaf is dated too long after an event's arrival for its time to tell the event's period. Much less is
 * allowed where the ledger is known to have been ahead of the clock.
 */
export const isDatedLate = (leafTime: number, receivedAt: number, aheadAt: readonly number[]): boolean =>
  leafTime >
  receivedAt + (isAmongAheadTimes(leafTime, aheadAt) ? limits.sealAheadMsMax : limits.sealLagMsMax);

export const isDatedEarly = (leafTime: number, receivedAt: number): boolean =>
  leafTime < receivedAt - limits.sealLagMsMax;

/** When the first record of a leaf arrived. Undefined if it has none that can be read. */
async function arrivalOf(log: SessionLog, leaf: Leaf): Promise<number | undefined> {
  if (leaf.type !== "seal") return undefined;
  try {
    const head = await log.head(leaf.sessionId);
    if (!head || head.body.kind === "tombstone") return undefined;
    const seq = leaf.from.seq + 1;
    for await (const [record] of log.records(head, { first: seq, last: seq }))
      return record?.header.receivedAt;
  } catch (error) {
    if (!isKind(error, "corrupt", "gone")) throw error;
  }
  return undefined;
}

/** The earliest arrival among the first leaves of a span that are dated late. Infinite if none is. */
async function earliestLateArrival({ ledger, log, aheadAt }: Sources, span: Span): Promise<number> {
  const arrivals: number[] = [];
  for await (const { leaf } of ledger.leaves(span)) {
    const arrival = await arrivalOf(log, leaf);
    if (arrival !== undefined && isDatedLate(leaf.time, arrival, aheadAt)) arrivals.push(arrival);
    if (arrivals.length === batchLeavesMax) break;
  }
  return Math.min(...arrivals);
}

/**
 * How far past `sealed.to` the period's events reach, among the leaves from `span.start` on. While the ledger is ahead of the clock, its leaves share one
 * time, which each marker raises by a millisecond. So this goes from one time to the next until the times move on.
 */
async function endWithLateLeaves(sources: Sources, { sealed }: BundlePlan, span: Span): Promise<number> {
  const { ledger } = sources;
  let to = sealed.to;
  let lastTime = Number.POSITIVE_INFINITY;
  for (let start = span.start; start < span.end; ) {
    const { time } = (await ledger.leaf(start)).leaf;
    if (time > lastTime + 1) break;
    const end = await ledger.firstAt(time + 1, span.end);
    const arrival = await earliestLateArrival(sources, { start, end });
    if (arrival < sealed.to) to = time + 1;
    else if (Number.isFinite(arrival)) break;
    // After misdated leaves, the next time is looked at wherever it is, since the clock may have jumped again.
    [start, lastTime] = [end, Number.isFinite(arrival) ? Number.POSITIVE_INFINITY : time];
  }
  return to;
}

/** How far before `sealed.from` they reach. A clock that is behind gives a leaf the time of the one before it. */
async function startWithEarlyLeaves(
  { ledger, log }: Sources,
  { sealed, leaves }: BundlePlan,
): Promise<number> {
  for await (const { leaf } of ledger.leaves({
    start: Math.max(0, leaves.start - batchLeavesMax),
    end: leaves.start,
  })) {
    const arrival = await arrivalOf(log, leaf);
    if (
      arrival !== undefined &&
      arrival >= sealed.from &&
      arrival < sealed.to &&
      isDatedEarly(leaf.time, arrival)
    )
      return leaf.time;
  }
  return sealed.from;
}

/** Widens a plan to the misdated leaves on either side that hold events of its period. */
export async function withMisdatedLeaves(
  sources: Sources,
  plan: BundlePlan,
  marker: number,
): Promise<BundlePlan> {
  const from = await startWithEarlyLeaves(sources, plan);
  let { to } = plan.sealed;
  // A wrong clock that lasted leaves many times in the ledger, and only the last is shared with later leaves.
  for (const time of [to, ...sources.aheadAt.filter((one) => one > to)]) {
    const start = await sources.ledger.firstAt(time, marker);
    to = Math.max(to, await endWithLateLeaves(sources, plan, { start, end: marker }));
  }
  if (from === plan.sealed.from && to === plan.sealed.to) return plan;
  return { sealed: { from, to }, leaves: await sources.ledger.spanOfPeriod(from, to, marker + 1) };
}
