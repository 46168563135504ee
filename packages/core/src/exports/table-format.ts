import { limits } from "../base/limits.ts";
import { csvStart } from "../render/csv.ts";
import type { Attempt, TeamExportFormat, Written } from "./export-format.ts";
import { ExportSummary, statsOfAll } from "./export-summary.ts";
import {
  hasCallTable,
  type ReadResult,
  SessionReader,
  type TableName,
  tableColumns,
  tableNames,
} from "./session-reader.ts";
import { type Assignment, planSessionShards } from "./session-shards.ts";
import { teamReport } from "./team-report.ts";
import type { Chunk } from "./workspace.ts";

/**
 * A step of the writing stage: one file to put together from chunks, or the results that planning already made. It
 * is stored as JSON, so the members keep their names.
 */
type FileJob = { table: TableName; volume: number; pieces: Chunk[] } | { ready: Written };

function inVolumes(table: TableName, chunks: Chunk[]): FileJob[] {
  const volumes: Chunk[][] = [[]];
  let bytes = 0;
  for (const chunk of chunks) {
    if (bytes >= limits.exportFileBytesMax) {
      volumes.push([]);
      bytes = 0;
    }
    volumes.at(-1)?.push(chunk);
    bytes += chunk.bytes;
  }
  return volumes.map((inVolume, position) => ({ table, volume: position + 1, pieces: inVolume }));
}

async function* fileContent(
  { started, workspace }: Attempt,
  table: TableName,
  chunks: Chunk[],
): AsyncGenerator<Buffer> {
  const isCsv = started.format === "csv";
  yield Buffer.from(isCsv ? csvStart(tableColumns[table]) : "[");
  let skip = isCsv ? 0 : ",".length;
  for await (const rows of workspace.loadChunks(chunks)) {
    yield rows.subarray(skip);
    skip = 0;
  }
  if (!isCsv) yield Buffer.from("\n]\n");
}

/** The csv, json and markdown exports, which read the sessions as they are in the log, sealed or not. */
export const tableFormat: TeamExportFormat<Assignment[], ReadResult, FileJob> = {
  planShards: ({ runtime, started }) => planSessionShards(runtime, started.filter),

  read: ({ runtime, started, workspace }, shard) =>
    new SessionReader(runtime, started, workspace).read(shard),

  async planFiles({ runtime, started, workspace }, results) {
    const summary = new ExportSummary();
    const chunks: ReadResult["pieces"] = { events: [], approvals: [], files: [], sessions: [], calls: [] };
    const holds: number[] = [];
    for await (const result of results) {
      summary.merge(result.digest);
      holds.push(...result.holds);
      for (const name of tableNames) chunks[name].push(...(result.pieces[name] ?? []));
    }
    const { data } = summary;
    const files =
      started.format === "markdown"
        ? [await workspace.storeFile("report.md", [Buffer.from(teamReport(started, data))])]
        : [];
    const { approvals, file_changes } = data.totals;
    const ready = { files, holds, counts: { ...statsOfAll(data), approvals, file_changes } };
    const csv = tableNames.filter((name) => name !== "calls" || hasCallTable(runtime.config));
    const tables = { csv, json: ["events"] as const, markdown: [], bundle: [] }[started.format];
    return [{ ready }, ...tables.flatMap((table) => inVolumes(table, chunks[table]))];
  },

  async write(attempt, job) {
    if ("ready" in job) return job.ready;
    const path = `${job.table}${job.volume > 1 ? `-${job.volume}` : ""}.${attempt.started.format}`;
    return { files: [await attempt.workspace.storeFile(path, fileContent(attempt, job.table, job.pieces))] };
  },
};
