import { mkdir, mkdtemp, open, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { bundleFiles, type ReportText, reportTables } from "@trajectory/core/bundle";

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
    const names = [bundleFiles.cover, ...reportTables.map((table) => `${table}.csv`)];
    for (const name of names) await rename(join(draft, name), join(folder, name));
    return names.map((name) => join(folder, name));
  } finally {
    await Promise.all(tables.map(({ handle }) => handle.close()));
    await rm(draft, { recursive: true, force: true });
  }
}
