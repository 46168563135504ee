import { pMapIterable } from "p-map";
import { serviceActor } from "../access/trail.ts";
import { padded } from "../base/ids.ts";
import { limits } from "../base/limits.ts";
import { readAhead } from "../base/read-ahead.ts";
import { gzipStream } from "../bundle/gzip.ts";
import { readAheadLeaves, sealedRecords } from "../bundle/sealed-records.ts";
import { trailId } from "../events/event.ts";
import { dayOf } from "../events/period.ts";
import { Budget } from "../jobs/budget.ts";
import type { JobContext } from "../jobs/job.ts";
import { Ledger } from "../ledger/ledger.ts";
import { SealClient } from "../ledger/seal-job.ts";
import { Documents } from "../ports/documents.ts";
import type { RowKey } from "../ports/rows.ts";
import type { SealLeaf } from "../proof/leaf.ts";
import type { Span } from "../proof/tree.ts";
import type { Runtime } from "../runtime/runtime.ts";
import {
  type ScheduledRange,
  scheduledGzipLevel,
  scheduledKey,
  scheduledPartition,
  scheduledRangeAt,
} from "./scheduled-ranges.ts";
import { lineWriter } from "./scheduled-rows.ts";

// A scheduled file ends with the first leaf that reaches one of these.
const fileLeavesMax = 500;
const fileBytesMax = 32 * 1024 * 1024;

async function* teamLeaves(ledger: Ledger, span: Span): AsyncGenerator<{ index: number; leaf: SealLeaf }> {
  for await (const { index, leaf } of ledger.leaves(span))
    if (leaf.type === "seal" && leaf.sessionId !== trailId) yield { index, leaf };
}

async function nextRange(
  ledger: Ledger,
  { start, end }: Span,
  now: number,
): Promise<ScheduledRange | undefined> {
  let range: ScheduledRange | undefined;
  let [leaves, bytes] = [0, 0];
  for await (const { index, leaf } of teamLeaves(ledger, { start, end })) {
    // A wrong clock may have dated the ledger far ahead, where no query for the period would look.
    const day = dayOf(leaf.time > now + limits.sealAheadMsMax ? now : leaf.time);
    if (range && (day !== range.day || leaves >= fileLeavesMax || bytes >= fileBytesMax)) break;
    range = {
      start,
      end: index + 1,
      day,
      events: (range?.events ?? 0) + leaf.to.seq - leaf.from.seq,
      written: false,
    };
    leaves++;
    bytes += leaf.bytes;
  }
  return range;
}

async function* linesOf(
  { backends, log, config }: Pick<Runtime, "backends" | "config" | "log">,
  ledger: Ledger,
  range: ScheduledRange,
): AsyncGenerator<Buffer> {
  const lineOf = lineWriter(config.report);
  const open = async ({ leaf }: { leaf: SealLeaf }) => {
    const head = await log.head(leaf.sessionId);
    const lost = (missing: number): void =>
      backends.telemetry.alarm("chain_broken", { job: "export", sessionId: leaf.sessionId, missing });
    return {
      leaf,
      blocks: head?.body.kind === "tombstone" ? [] : readAhead(sealedRecords(log, head, leaf, lost)),
    };
  };
  const opened = pMapIterable(teamLeaves(ledger, range), open, {
    concurrency: readAheadLeaves,
  });
  for await (const { leaf, blocks } of opened)
    for await (const records of blocks)
      yield Buffer.from(records.map((record) => lineOf(record, leaf)).join(""));
}

/**
 * Writes what was sealed since the last run. A run claims a range of leaves, with a row that only one run can
 * create, before it writes the file. Runs that overlap or die therefore agree on which leaves each file holds.
 */
export async function runScheduledExport(
  runtime: Pick<Runtime, "backends" | "config" | "jobs" | "log" | "trail">,
  { actor, deadline }: JobContext,
): Promise<{ files: number; events: number; complete: boolean }> {
  const { backends, jobs, trail } = runtime;
  const budget = new Budget(backends.clock, deadline);
  await new SealClient(jobs, actor, deadline).seal({});
  const ledger = new Ledger(backends.ledger);
  const size = (await ledger.checkpoint())?.size ?? 0;
  const rows = new Documents<ScheduledRange>({ ...backends, store: backends.control });
  const keyOf = ({ start }: Span): RowKey => ({ partition: scheduledPartition, sort: padded(start) });

  const result = { files: 0, events: 0, complete: false };
  for (let range = await scheduledRangeAt(backends); !budget.spent; ) {
    if (range && !range.written) {
      const { start, end, events } = range;
      await backends.exports.create(
        scheduledKey(range),
        gzipStream(linesOf(runtime, ledger, range), scheduledGzipLevel),
      );
      await trail.record({
        actor,
        name: "export.scheduled",
        id: `export.scheduled:${start}`,
        details: { start, end, events },
      });
      await rows.update(keyOf(range), (row) => row && { ...row, written: true });
      result.files++;
      result.events += events;
    }
    const next = await nextRange(ledger, { start: range?.end ?? 0, end: size }, backends.clock.now());
    if (!next) return { ...result, complete: true };
    range = await rows.update(keyOf(next), (claimed) =>
      claimed ? undefined : { ...next, claimedAt: backends.clock.now() },
    );
  }
  return result;
}

/** Starts the export again if its last run left a file unwritten, since its own schedule may be a day away. */
export async function resumeScheduledExport({
  backends,
  config,
  jobs,
}: Pick<Runtime, "backends" | "config" | "jobs">): Promise<void> {
  const newest = config.exports.scheduled.enabled ? await scheduledRangeAt(backends) : undefined;
  const abandoned =
    newest && !newest.written && backends.clock.now() - (newest.claimedAt ?? 0) > limits.jobMsMax;
  if (abandoned) await jobs.start("export", {}, serviceActor);
}
