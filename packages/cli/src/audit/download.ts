import { createHash } from "node:crypto";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatBytes, pollDelayMs } from "@trajectory/core";
import type { DownloadableFile, ExportView } from "@trajectory/core/exports";
import { manifestSchema } from "@trajectory/core/proof";
import type { DSHClient } from "@trajectory/sdk";
import { writeFileAtomically } from "../atomic-file.ts";
import { withProgress } from "../terminal/progress.ts";
import { UsageError } from "../usage.ts";

/** Files of an earlier export would be taken for part of this one. */
export async function requireEmpty(folder: string): Promise<void> {
  const entries = await readdir(folder).catch((error: NodeJS.ErrnoException) =>
    error.code === "ENOENT" ? [] : Promise.reject(error),
  );
  if (entries.length > 0) throw new UsageError(`${folder} is not empty. Name a new folder with --output.`);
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

/** The manifest comes last, so a folder that has one is whole. Returns the files' paths. */
export async function downloadExport(client: DSHClient, id: string, folder: string): Promise<string[]> {
  const files = (pageSize: number): AsyncGenerator<DownloadableFile> =>
    client.list(`/v1/exports/${id}`, "files", { pageSize });
  const paths: string[] = [];
  let total = 0;
  for await (const { path, bytes } of files(1000)) {
    // The server names the files, but it does not get to choose another folder.
    paths.push(manifestSchema.shape.files.element.shape.path.parse(path));
    total += bytes;
  }
  await withProgress(
    "Downloading",
    async (bar) => {
      let done = 0;
      // One at a time, because a link is short-lived.
      for await (const file of files(1))
        await writeFileAtomically(join(folder, paths[done++] ?? ""), checked(client, file, bar.advance));
      if (done < paths.length)
        throw new Error("The export was withdrawn while it was being downloaded. Start it again.");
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
