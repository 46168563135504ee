/** Stand-ins for Node's zlib functions while a seed runs. They give the same bytes, from zlib itself. */
import { Transform } from "node:stream";
import zlib from "node:zlib";

const { gunzipSync, gzipSync, inflateSync } = zlib;

/** A gzip stream that works on this thread. Virtual time cannot see the thread pool, and would run on without it. */
function createGzip(options?: zlib.ZlibOptions) {
  const chunks: Buffer[] = [];
  return new Transform({
    transform(chunk, _, done) {
      chunks.push(chunk);
      done();
    },
    flush: (done) => done(null, gzipSync(Buffer.concat(chunks), { level: options?.level })),
  });
}

/**
 * Decompresses each stored block once, however many instances and jobs read it. The stores in memory hand out
 * the very bytes that they hold and never change them, so a block is known by its place in memory.
 */
function once(decompress: (bytes: Uint8Array) => Buffer) {
  const results = new WeakMap<ArrayBufferLike, Map<number, Buffer>>();
  return (bytes: Uint8Array) => {
    if (!results.has(bytes.buffer)) results.set(bytes.buffer, new Map());
    const inBuffer = results.get(bytes.buffer);
    const place = bytes.byteOffset * 2 ** 26 + bytes.length;
    if (!inBuffer.has(place)) inBuffer.set(place, decompress(bytes));
    return inBuffer.get(place);
  };
}

export const zlibStandIns = () => ({
  createGzip,
  inflateSync: once(inflateSync),
  gunzipSync: once(gunzipSync),
});
