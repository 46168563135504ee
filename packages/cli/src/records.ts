import type { Head } from "@trajectory/core/events";
import { chainHash, genesisHash, type LogRecord, splitRecords } from "@trajectory/core/events";
import type { DSHClient } from "@trajectory/sdk";

/** A session's exact records from the first to `last`, a block at a time. */
export async function* recordsOf(
  client: DSHClient,
  id: string,
  last = Number.POSITIVE_INFINITY,
): AsyncGenerator<LogRecord[]> {
  let next = 1;
  let unfinished: Uint8Array[] = [];
  for await (const chunk of client.session(id).export("jsonl")) {
    const end = chunk.lastIndexOf(0x0a) + 1;
    if (end > 0) {
      const records = splitRecords(Buffer.concat([...unfinished, chunk.subarray(0, end)]), next);
      unfinished = [];
      next += records.length;
      yield records.filter(({ seq }) => seq <= last);
      if (next > last) return;
    }
    unfinished.push(chunk.subarray(end));
  }
}

/** The chain's hash at event `seq`, worked out from the records that follow `from`. */
export async function hashAt(
  client: DSHClient,
  id: string,
  seq: number,
  from: Head = { seq: 0, hash: genesisHash },
): Promise<string> {
  let { hash } = from;
  for await (const block of recordsOf(client, id, seq)) {
    for (const record of block) if (record.seq > from.seq) hash = chainHash(hash, record.bytes);
  }
  return hash;
}
