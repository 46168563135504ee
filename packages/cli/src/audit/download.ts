import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatBytes, pollDelayMs } from "@trajectory/core";
import { zipOf } from "@trajectory/core/bundle";
import type { DownloadableFile, ExportView } from "@trajectory/core/exports";
import { manifestSchema } from "@trajectory/core/proof";
import type { DSHClient } from "@trajectory/sdk";
import { writeFileAtomically } from "../atomic-file.ts";
import { withProgress } from "../terminal/progress.ts";
import { UsageError } from "../usage.ts";
import { isZipName } from "./zip-name.ts";

/** Files of an earlier export would be taken for part of this one. */
export async function requireEmpty(output: string): Promise<void> {
  if (isZipName(output)) {
    if (existsSync(output)) throw new UsageError(`${output} exists. Name a new file with --output.`);
    return;
  }
  const entries = await readdir(output).catch((error: NodeJS.ErrnoException) =>
    error.code === "ENOENT" ? [] : Promise.reject(error),
  );
  if (entries.length > 0) throw new UsageError(`${output} is not empty. Name a new folder with --output.`);
}

export function awaitExport(client: DSHClient, id: string): Promise<ExportView> {
  return withProgress("Exporting", async (bar) => {
    for (const startedAt = performance.now(); ; ) {
      const view = await client.request<ExportView>("GET", `/v1/exports/${id}`, { query: { limit: 1 } });
      if (view.status === "succeeded") return view;
      if (view.status === "failed")
        throw new Error(`The export failed, and nothing was downloaded: ${view.problem?.detail}`);
      bar.update(view.progress.done, view.progress.total || undefined);
      await sleep(pollDelayMs(performance.now() - startedAt));
    }
  });
}

/**
 * Writes a folder, or one zip if `output` is named like one. The manifest comes last, so a folder that has one is whole.
 * Returns the files' paths.
 */
export async function downloadExport(
  client: DSHClient,
  { id, createdAt }: ExportView,
  output: string,
): Promise<string[]> {
  const files = (pageSize: number): AsyncGenerator<DownloadableFile> =>
    client.list(`/v1/exports/${id}`, "files", { pageSize });
  const paths: string[] = [];
  let total = 0;
  for await (const { path, bytes } of files(1000)) {
    // The server names the files, but it does not get to choose another folder.
    paths.push(manifestSchema.shape.files.element.shape.path.parse(path));
    total += bytes;
  }
  async function* entries(onBytes: (count: number) => void) {
    let done = 0;
    // One at a time, because a link is short-lived.
    for await (const file of files(1))
      yield { path: paths[done++] ?? "", content: checked(client, file, onBytes) };
    if (done < paths.length)
      throw new Error("The export was withdrawn while it was being downloaded. Start it again.");
  }
  await withProgress(
    "Downloading",
    async (bar) => {
      if (isZipName(output)) return writeFileAtomically(output, zipOf(entries(bar.advance), createdAt));
      for await (const { path, content } of entries(bar.advance))
        await writeFileAtomically(join(output, path), content);
    },
    { total, format: formatBytes },
  );
  return paths;
}

async function* checked(
  client: DSHClient,
  { path, url, sha256 }: DownloadableFile,
  onBytes: (count: number) => void,
): AsyncGenerator<Uint8Array> {
  const digest = createHash("sha256");
  for await (const chunk of client.download(url)) {
    digest.update(chunk);
    onBytes(chunk.length);
    yield chunk;
  }
  if (digest.digest("hex") !== sha256) throw new Error(`${path} was damaged on its way. Download it again.`);
}
