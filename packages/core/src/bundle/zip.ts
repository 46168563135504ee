import { TrajectoryError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { formatCount } from "../base/text.ts";

export interface ZipEntry {
  path: string;
  content: AsyncIterable<Uint8Array>;
}

/**
 * The files as one zip, made as it is read, and as Zip64 past 4 GB. They are stored as they are, since the large ones
 * are compressed already.
 */
export async function* zipOf(
  entries: AsyncIterable<ZipEntry> | Iterable<ZipEntry>,
  modifiedAt: number,
): AsyncGenerator<Buffer> {
  const { makeZip } = await import("client-zip");
  async function* inputs() {
    let count = 0;
    for await (const { path, content } of entries) {
      if (++count > limits.zipFilesMax) {
        const message = `A zip holds ${formatCount(limits.zipFilesMax)} files at most. Download this export to a folder.`;
        throw new TrajectoryError("too_large", "zip_too_large", message);
      }
      yield { name: path, input: content, lastModified: modifiedAt };
    }
  }
  for await (const chunk of makeZip(inputs()))
    yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
}
