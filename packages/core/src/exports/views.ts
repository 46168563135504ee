import { TrajectoryError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { ListPage } from "../derived/catalog/page.ts";
import type { Backends } from "../ports/backends.ts";
import type { ManifestFile } from "../proof/manifest.ts";
import { doneCount, type ExportFile, type TeamExport } from "./export.ts";
import type { ExportRegistry } from "./registry.ts";
import { type ScheduledRange, scheduledKey, scheduledPartition } from "./scheduled-ranges.ts";
import { type ExportIndex, Workspace } from "./workspace.ts";

/** An export as the API shows it. */
export interface ExportView extends Omit<TeamExport, "stages" | "failure" | "updatedAt"> {
  progress: { stage: string; done: number; total: number };
  problem?: { code: string; detail: string };
}

export type DownloadableFile = ManifestFile & { url: string };

export function viewOf({ stages, failure, updatedAt: _, ...shown }: TeamExport): ExportView {
  const stage = stages.writing ?? stages.reading;
  const progress = stage
    ? { stage: stage.name, done: doneCount(stage), total: stage.total }
    : { stage: "planning", done: 0, total: 0 };
  return { ...shown, progress, problem: failure && { code: failure.code, detail: failure.message } };
}

export async function currentExport(
  { clock }: Backends,
  registry: ExportRegistry,
  id: string,
): Promise<TeamExport> {
  const found = await registry.get(id);
  if (found && found.expiresAt > clock.now()) return found;
  throw new TrajectoryError("not_found", "export_not_found", `There is no export ${id}, or it has expired.`);
}

export async function listExports(
  { clock }: Backends,
  registry: ExportRegistry,
  limit: number,
  cursor?: string,
): Promise<ListPage<ExportView>> {
  const items: ExportView[] = [];
  for await (const found of registry.all(cursor)) {
    if (found.expiresAt <= clock.now()) continue;
    if (items.length === limit) return { items, next: items.at(-1)?.id };
    items.push(viewOf(found));
  }
  return { items };
}

const contentTypes: Record<string, string> = {
  csv: "text/csv; charset=utf-8",
  json: "application/json",
  md: "text/markdown; charset=utf-8",
  gz: "application/gzip",
  zip: "application/zip",
};

function linkTo({ exports }: Backends, key: string, path: string): Promise<string> {
  const contentType = contentTypes[path.split(".").at(-1) ?? ""] ?? "application/octet-stream";
  return exports.downloadUrl(key, {
    filename: path.split("/").at(-1) ?? path,
    contentType,
    expiresInSeconds: limits.downloadLinkSeconds,
  });
}

/**
 * An export's files with download links. There are none until it has succeeded, so that a partial export cannot
 * pass for a whole one.
 */
export async function filesOf(
  backends: Backends,
  { id, status }: TeamExport,
  limit: number,
  from: number,
): Promise<ListPage<DownloadableFile> & { zip?: DownloadableFile }> {
  if (status !== "succeeded") return { items: [] };
  const { files, zip } = await new Workspace(backends, id).load<ExportIndex>("index");
  const linked = async ({ key, ...file }: ExportFile): Promise<DownloadableFile> => ({
    ...file,
    url: await linkTo(backends, key, file.path),
  });
  return {
    items: await Promise.all(files.slice(from, from + limit).map(linked)),
    zip: zip && (await linked(zip)),
    next: from + limit < files.length ? String(from + limit) : undefined,
  };
}

export type ScheduledFile = Omit<ScheduledRange, "written" | "claimedAt"> & { path: string; url: string };

/** The scheduled export's files, the oldest first. */
export async function scheduledFiles(
  backends: Backends,
  limit: number,
  after?: string,
): Promise<ListPage<ScheduledFile>> {
  const { rows, more } = await backends.control.query({ partition: scheduledPartition, after, limit });
  const ranges = rows.map(({ body }) => JSON.parse(body) as ScheduledRange).filter(({ written }) => written);
  const linked = ranges.map(async ({ written: _, claimedAt: __, ...range }) => {
    const path = scheduledKey(range);
    return { ...range, path, url: await linkTo(backends, path, path) };
  });
  return { items: await Promise.all(linked), next: more ? rows.at(-1)?.sort : undefined };
}
