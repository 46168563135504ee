import { constants, crc32, deflateRawSync } from "node:zlib";

/** One gzip member, made a block at a time. Athena is not known to read past the first member of a file. */
export async function* gzipMember(blocks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Buffer> {
  yield Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);
  let checksum = 0;
  let size = 0;
  for await (const block of blocks) {
    checksum = crc32(block, checksum);
    size += block.length;
    // Ended on a byte boundary and not marked as the last, deflate blocks can follow one another.
    yield deflateRawSync(block, { level: 4, finishFlush: constants.Z_SYNC_FLUSH });
  }
  const end = Buffer.from([3, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
  end.writeUInt32LE(checksum, 2);
  end.writeUInt32LE(size % 2 ** 32, 6);
  yield end;
}
