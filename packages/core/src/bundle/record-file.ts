import { pMapIterable } from "p-map";
import { readAhead } from "../base/read-ahead.ts";
import { isStub } from "../events/erasure.ts";
import { joinRecords, type LogRecord } from "../events/record.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { SessionLog } from "../ledger/session-log.ts";
import { purgeUnderWay } from "../log/errors.ts";
import type { Telemetry } from "../ports/effects.ts";
import type { Entry, SealLeaf } from "../proof/leaf.ts";
import type { Span } from "../proof/tree.ts";
import { gzipStream } from "./gzip.ts";
import { readAheadLeaves, sealedRecords } from "./sealed-records.ts";

export interface RecordSources {
  ledger: Ledger;
  log: SessionLog;
  telemetry: Telemetry;
  /** Gains the sessions of which a stub is written. */
  withStubs?: Set<string>;
}

/** Sealed events, by what became of them. */
export interface RecordCounts {
  events: number;
  purged: number;
  /** The log no longer has them. The bundle is made all the same, and its verification names them. */
  missing: number;
}

/** The content of the file at `recordFilePath(span)`. `counts` grows as it is read. */
export function recordFileContent(
  sources: RecordSources,
  span: Span,
  counts: RecordCounts,
): AsyncIterable<Buffer> {
  return gzipStream(joinedLines(sources, span, counts), 2);
}

async function* joinedLines(
  sources: RecordSources,
  span: Span,
  counts: RecordCounts,
): AsyncGenerator<Buffer> {
  const start = ({ leaf }: Entry): AsyncIterable<LogRecord[]> | [] =>
    leaf.type === "seal" ? readAhead(blocksOf(sources, leaf, counts)) : [];
  const ahead = { concurrency: readAheadLeaves };
  for await (const blocks of pMapIterable(sources.ledger.leaves(span), start, ahead))
    for await (const records of blocks) yield joinRecords(records);
}

async function* blocksOf(
  sources: RecordSources,
  leaf: SealLeaf,
  counts: RecordCounts,
): AsyncGenerator<LogRecord[]> {
  const { log, ledger, telemetry } = sources;
  const { sessionId, from, to } = leaf;
  const head = await log.head(sessionId);
  if (head?.body.kind === "tombstone") {
    const signed = await ledger.lastLeafOf(sessionId, (await ledger.checkpoint())?.size);
    // A bundle may leave a session out only once a signed purge leaf accounts for it.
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
    if (records.some(isStub)) sources.withStubs?.add(sessionId);
    yield records;
  }
}
