import { gunzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { memoryObjects } from "../../../../test/simulation/memory-stores.ts";
import { hashOfLines } from "../../../../test/support/api.ts";
import { genesisHash } from "../../src/events/chain.ts";
import { joinRecords, LogRecord } from "../../src/events/record.ts";
import { packRecords } from "../../src/log/pack.ts";
import { PackReader } from "../../src/log/pack-reader.ts";

it.each([
  [1, 40_000, 1],
  [100, 1000, 1],
  [100, 3000, 2],
  [3, 600_000, 3],
  [1000, 2000, 9],
])(
  "packs %i records of %i bytes in %i blocks, each with the chain hash at its end",
  async (last, bytes, count) => {
    const records = Array.from({ length: last }, (_, at) =>
      LogRecord.encode(
        { id: `e${at}`, type: "custom", timestamp: 1, dataJson: `{"a":"${"x".repeat(bytes)}"}` },
        { seq: at + 1, sessionId: "s", receivedAt: 2, actor: "local" },
      ),
    );
    const hashAt = (seq) => hashOfLines(joinRecords(records.slice(0, seq)).toString());
    const { pack, hash } = await packRecords(
      { sessionId: "s", first: 1, previousHash: genesisHash, level: 1 },
      records,
    );
    expect([hash, gunzipSync(pack).equals(joinRecords(records))]).toEqual([hashAt(last), true]);

    const objects = memoryObjects();
    await objects.create("k", pack);
    const reader = new PackReader(objects);
    const ref = { sessionId: "s", key: "k", size: pack.length, first: 1, last };
    const blocks = [];
    for await (const block of reader.blocks(await reader.open(ref), ref, false)) blocks.push(block);
    expect(blocks).toHaveLength(count);
    expect(blocks.map((block) => block.hash)).toEqual(blocks.map((block) => hashAt(block.last)));
    expect(blocks.flatMap((block) => block.records.map(({ header }) => header.seq))).toEqual(
      records.map(({ seq }) => seq),
    );
  },
);
