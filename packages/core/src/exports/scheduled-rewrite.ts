import { gunzipSync, gzipSync } from "node:zlib";
import pMap from "p-map";
import { isKind } from "../base/errors.ts";
import { joinRecords, LogRecord, splitRecords } from "../events/record.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { scheduledGzipLevel, scheduledKey, scheduledRangeAt } from "./scheduled-ranges.ts";
import { lineWriter, seqOfLine, sessionOfLine } from "./scheduled-rows.ts";

type Parts = Pick<Runtime, "backends" | "config" | "log">;

/** Takes what was purged or erased out of the scheduled files that hold these leaves of a session. */
export async function rewriteScheduled(
  runtime: Parts,
  sessionId: string,
  leaves: AsyncIterable<{ index: number }>,
): Promise<void> {
  let done = 0;
  for await (const { index } of leaves) {
    const range = index < done ? undefined : await scheduledRangeAt(runtime.backends, index);
    if (!range || range.end <= index) continue;
    await rewriteFile(runtime, scheduledKey(range), sessionId);
    done = range.end;
  }
}

/**
 * Two runs may rewrite one file at once, and the later write would put back what the earlier took out. So each brings
 * every session of the file up to date, and checks again after its write.
 */
async function rewriteFile(runtime: Parts, key: string, sessionId: string): Promise<void> {
  const { exports } = runtime.backends;
  const stored = await exports.get(key);
  let lines = stored ? splitRecords(gunzipSync(stored), 1) : [];
  if (!lines.some(({ bytes }) => sessionOfLine(bytes) === sessionId)) return;
  for (;;) {
    const bySession = new Map<string, LogRecord[]>();
    for (const line of lines) {
      const id = sessionOfLine(line.bytes);
      const own = bySession.get(id);
      if (own) own.push(line);
      else bySession.set(id, [line]);
    }
    const found = await pMap(bySession, ([id, own]) => changesTo(runtime, id, own), { concurrency: 8 });
    const changes = new Map(found.flat());
    if (changes.size === 0) return;
    lines = lines.flatMap((line) => changes.get(line) ?? [line]);
    await exports.replace(key, gzipSync(joinRecords(lines), { level: scheduledGzipLevel }));
  }
}

/** Each of a session's lines that is out of date, with its stub's line or, if the session was purged, with none. */
async function changesTo(
  { config, log }: Parts,
  sessionId: string,
  lines: readonly LogRecord[],
): Promise<[LogRecord, LogRecord[]][]> {
  const dropped = lines.map((line): [LogRecord, LogRecord[]] => [line, []]);
  const head = await log.head(sessionId);
  if (head?.body.kind === "tombstone") return dropped;
  if (!head?.lastErasure) return [];
  try {
    const erased = await log.reader.erased.at(head);
    const bySeq = new Map(lines.map((line) => [seqOfLine(line.bytes), line]));
    const ranges = [...bySeq.keys()]
      .filter((seq) => erased.orderFor(seq))
      .map((seq) => ({ first: seq, last: seq }));
    const lineOf = lineWriter(config.report);
    const changes: [LogRecord, LogRecord[]][] = [];
    for await (const stubs of log.reader.select(head, ranges)) {
      for (const stub of stubs) {
        const line = bySeq.get(stub.seq) as LogRecord;
        const bytes = Buffer.from(lineOf(stub, head.access).trimEnd());
        if (!bytes.equals(line.bytes)) changes.push([line, [new LogRecord(line.seq, bytes)]]);
      }
    }
    return changes;
  } catch (error) {
    if (isKind(error, "gone")) return dropped;
    throw error;
  }
}
