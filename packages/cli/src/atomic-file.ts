import { randomUUID } from "node:crypto";
import { mkdir, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { TrajectoryError } from "@trajectory/core";

export type FileContent = string | Uint8Array | AsyncIterable<string | Uint8Array>;

/** Writes a file whole or not at all, making its folder. A failure leaves what was at `path` untouched. */
export async function writeFileAtomically(path: string, content: FileContent, mode?: number): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) {
    throw new TrajectoryError("invalid", "not_a_file", `${path} is a folder. Name a file to write.`);
  }
  // A pipe or a device such as /dev/stdout must be written to, not replaced.
  if (existing && !existing.isFile()) return writeFile(path, content);

  const target = existing ? await realpath(path) : path;
  const draft = join(dirname(target), `.trajectory-${randomUUID()}.tmp`);
  await mkdir(dirname(target), { recursive: true });
  try {
    await writeFile(draft, content, { flag: "wx", flush: true, mode: mode ?? existing?.mode });
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}
