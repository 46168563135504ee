import { pMapIterable } from "p-map";
import { limits } from "../base/limits.ts";
import { readAhead } from "../base/read-ahead.ts";
import { joinRecords, type LogRecord } from "../events/record.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { SessionLog } from "../ledger/session-log.ts";
import { gzipBlock } from "../log/block.ts";
import { purgeUnderWay } from "../log/errors.ts";
import type { Telemetry } from "../ports/effects.ts";
import type { Entry, SealLeaf } from "../proof/leaf.ts";
import type { Span } from "../proof/tree.ts";
import { bundleLimits } from "./limits.ts";
import { sealedRecords } from "./sealed-records.ts";

export interface PartSources {
  ledger: Ledger;
  log: SessionLog;
  telemetry: Telemetry;
}

/** Sealed events, by what became of them. */
export interface PartCounts {
  events: number;
  purged: number;
  /** The log no longer has them. The bundle is made all the same, and its verification names them. */
  missing: number;
}

/** The bytes of the file at `partPath(part)`, a gzip member at a time. `counts` grows as they are read. */
export async function* partContent(
  sources: PartSources,
  part: Span,
  counts: PartCounts,
): AsyncGenerator<Buffer> {
  const blocks = inBlocks(joinedLines(sources, part, counts));
  // Compressing is a third of the work, so it goes on while the next block is read.
  yield* pMapIterable(blocks, (block) => gzipBlock(block, 2), { concurrency: 2 });
}

async function* inBlocks(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const block: Buffer[] = [];
  let bytes = 0;
  for await (const lines of source) {
    block.push(lines);
    bytes += lines.length;
    if (bytes < limits.blockBytes) continue;
    yield Buffer.concat(block.splice(0));
    bytes = 0;
  }
  // Even if it is empty, since a file of no bytes is not gzip.
  yield Buffer.concat(block);
}

async function* joinedLines(sources: PartSources, part: Span, counts: PartCounts): AsyncGenerator<Buffer> {
  const start = ({ leaf }: Entry): AsyncIterable<LogRecord[]> | [] =>
    leaf.type === "seal" ? readAhead(blocksOf(sources, leaf, counts)) : [];
  const ahead = { concurrency: bundleLimits.readAheadLeaves };
  for await (const blocks of pMapIterable(sources.ledger.leaves(part), start, ahead))
    for await (const records of blocks) yield joinRecords(records);
}

async function* blocksOf(
  sources: PartSources,
  leaf: SealLeaf,
  counts: PartCounts,
): AsyncGenerator<LogRecord[]> {
  const { log, ledger, telemetry } = sources;
  const { sessionId, from, to } = leaf;
  const head = await log.head(sessionId);
  if (head?.body.kind === "tombstone") {
    const signed = await ledger.lastLeafOf(sessionId, (await ledger.checkpoint())?.size);
    // A part may leave a session out only once a signed purge leaf accounts for it.
    if (signed?.leaf.type !== "purge") throw purgeUnderWay(sessionId);
    counts.purged += to.seq - from.seq;
    return;
  }
  const lost = (count: number): void => {
    counts.missing += count;
    telemetry.alarm("chain_broken", { sessionId, reason: "sealed records are missing" });
  };
  for await (const records of sealedRecords(log, head, leaf, lost)) {
    counts.events += records.length;
    yield records;
  }
}
