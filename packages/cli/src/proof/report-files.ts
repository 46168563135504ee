import { mkdir, mkdtemp, open, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { ReportText } from "@trajectory/core/bundle";

const tables = ["approvals", "files"] as const;

/** Writes each table as `folder/NAME.csv`, whole or not at all, and returns the paths. */
export async function writeReport(folder: string, texts: AsyncIterable<ReportText>): Promise<string[]> {
  await mkdir(folder, { recursive: true });
  const draft = await mkdtemp(join(folder, ".trajectory-"));
  const files = await Promise.all(
    tables.map(async (table) => ({
      table,
      handle: await open(join(draft, table), "w"),
      path: join(folder, `${table}.csv`),
    })),
  );
  try {
    for await (const rows of texts)
      for (const { table, handle } of files) await handle.writeFile(rows[table]);
    for (const { table, path } of files) await rename(join(draft, table), path);
    return files.map(({ path }) => path);
  } finally {
    await Promise.all(files.map(({ handle }) => handle.close()));
    await rm(draft, { recursive: true, force: true });
  }
}
