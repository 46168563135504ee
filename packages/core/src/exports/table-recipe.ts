import { csvStart } from "../render/csv.ts";
import { Digest, statsOfAll } from "./digest.ts";
import { exportLimits } from "./limits.ts";
import type { Attempt, Recipe, Written } from "./recipe.ts";
import { type Assignment, planSessionParts } from "./session-parts.ts";
import {
  type ReadResult,
  SessionReader,
  type TableName,
  tableColumns,
  tableNames,
} from "./session-reader.ts";
import { teamReport } from "./team-report.ts";
import type { Piece } from "./workspace.ts";

/** One file to put together from pieces, or what was ready as soon as the parts were merged. */
type FileJob = { table: TableName; volume: number; pieces: Piece[] } | { ready: Written };

function inVolumes(table: TableName, pieces: Piece[]): FileJob[] {
  const volumes: Piece[][] = [[]];
  let bytes = 0;
  for (const piece of pieces) {
    if (bytes >= exportLimits.fileBytesMax) {
      volumes.push([]);
      bytes = 0;
    }
    volumes.at(-1)?.push(piece);
    bytes += piece.bytes;
  }
  return volumes.map((inVolume, position) => ({ table, volume: position + 1, pieces: inVolume }));
}

async function* fileContent(
  { started, workspace }: Attempt,
  table: TableName,
  pieces: Piece[],
): AsyncGenerator<Buffer> {
  const isCsv = started.format === "csv";
  yield Buffer.from(isCsv ? csvStart(tableColumns[table]) : "[");
  let skip = isCsv ? 0 : ",".length;
  for await (const rows of workspace.loadPieces(pieces)) {
    yield rows.subarray(skip);
    skip = 0;
  }
  if (!isCsv) yield Buffer.from("\n]\n");
}

/** csv, json and markdown: the sessions as they are in the log, sealed or not. */
export const tableRecipe: Recipe<Assignment[], ReadResult, FileJob> = {
  planParts: ({ runtime, started }) => planSessionParts(runtime, started.filter),

  read: ({ runtime, started, workspace }, part) => new SessionReader(runtime, started, workspace).read(part),

  async planFiles({ started, workspace }, results) {
    const digest = new Digest();
    const pieces: ReadResult["pieces"] = { events: [], approvals: [], files: [], sessions: [] };
    const holds: number[] = [];
    for await (const result of results) {
      digest.merge(result.digest);
      holds.push(...result.holds);
      for (const name of tableNames) pieces[name].push(...result.pieces[name]);
    }
    const { data } = digest;
    const files =
      started.format === "markdown"
        ? [await workspace.storeFile("report.md", [Buffer.from(teamReport(started, data))])]
        : [];
    const { approvals, file_changes } = data.totals;
    const ready = { files, holds, counts: { ...statsOfAll(data), approvals, file_changes } };
    const tables = { csv: tableNames, json: ["events"] as const, markdown: [], bundle: [] }[started.format];
    return [{ ready }, ...tables.flatMap((table) => inVolumes(table, pieces[table]))];
  },

  async write(attempt, job) {
    if ("ready" in job) return job.ready;
    const path = `${job.table}${job.volume > 1 ? `-${job.volume}` : ""}.${attempt.started.format}`;
    return { files: [await attempt.workspace.storeFile(path, fileContent(attempt, job.table, job.pieces))] };
  },
};
