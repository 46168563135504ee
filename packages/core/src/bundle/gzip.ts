import { pipeline } from "node:stream";
import { createGzip } from "node:zlib";

/** Compresses `content` as it is read, into a single gzip member: Athena is not known to read past a file's first. */
export function gzipStream(
  content: AsyncIterable<Buffer> | Iterable<Buffer>,
  level: number,
): AsyncIterable<Buffer> {
  // A failure of `content` destroys the gzip stream, and so reaches whoever reads the result.
  return pipeline(content, createGzip({ level, chunkSize: 256 * 1024 }), () => undefined);
}
