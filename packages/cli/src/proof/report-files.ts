import { createReadStream, existsSync } from "node:fs";
import { mkdir, mkdtemp, open, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { bundleFiles, type ReportText, reportTables } from "@trajectory/core/bundle";
import { UsageError } from "../usage.ts";

const names = [bundleFiles.cover, ...reportTables.map((table) => `${table}.csv`)];

/** How each file of a report begins, in every release. */
const ownStart = /^\ufeff?session_id,project,owner,time,|^<!doctype html>.*<title>Audit bundle /s;
const startBytesMax = 1024;

/** Refuses a folder in which a report would replace anything but an earlier report. */
export async function refuseOtherFiles(folder: string): Promise<void> {
  for (const path of names.map((name) => join(folder, name)).filter(existsSync)) {
    const start = await text(createReadStream(path, { end: startBytesMax })).catch(() => "");
    if (!ownStart.test(start))
      throw new UsageError(`${path} is not from an earlier report. Name another folder, or add --force.`);
  }
}

/** Writes the cover sheet, and each table as `folder/NAME.csv`, whole or not at all. Returns the paths. */
export async function writeReport(
  folder: string,
  cover: string,
  texts: AsyncIterable<ReportText>,
): Promise<string[]> {
  await mkdir(folder, { recursive: true });
  const draft = await mkdtemp(join(folder, ".trajectory-"));
  const tables = await Promise.all(
    reportTables.map(async (table) => ({ table, handle: await open(join(draft, `${table}.csv`), "w") })),
  );
  try {
    await writeFile(join(draft, bundleFiles.cover), cover);
    for await (const rows of texts)
      for (const { table, handle } of tables) await handle.writeFile(rows[table]);
    for (const name of names) await rename(join(draft, name), join(folder, name));
    return names.map((name) => join(folder, name));
  } finally {
    await Promise.all(tables.map(({ handle }) => handle.close()));
    await rm(draft, { recursive: true, force: true });
  }
}
