import { reportSchema } from "../config/report.ts";
import { trailId } from "../events/event.ts";
import { LogRecord } from "../events/record.ts";
import { Line, type Restore } from "../events/timeline.ts";
import { inPeriod } from "../exports/dates.ts";
import { approvalTable, fileTable } from "../exports/tables.ts";
import type { Folder } from "../proof/folder.ts";
import type { History } from "../proof/histories.ts";
import { placeOf } from "../proof/lines.ts";
import type { Manifest } from "../proof/manifest.ts";
import { type Cell, csvRow, csvStart } from "../render/csv.ts";
import { Audit } from "../report/audit.ts";
import type { Place } from "../report/rows.ts";
import { partFiles, partLines } from "./records.ts";

/** The next piece of each CSV file. */
export interface ReportText {
  approvals: string;
  files: string;
}

type Sessions = ReadonlyMap<string, History>;

/**
 * The approvals and files tables of a bundle that has passed verification. It holds a fold for each
 * session whose first record has come and whose last has not.
 */
export async function* bundleReport(
  folder: Folder,
  manifest: Manifest,
  sessions: Sessions,
): AsyncGenerator<ReportText> {
  const config = reportSchema.parse(manifest.report ?? {});
  const restores = await restoresIn(folder);
  const rows = { approvals: [] as Cell[][], files: [] as Cell[][] };
  const taken = (): ReportText => ({
    approvals: rows.approvals.splice(0).map(csvRow).join(""),
    files: rows.files.splice(0).map(csvRow).join(""),
  });
  // By time received, the bundle's records are the period. By the events' own time they run on until now.
  const { filter } = manifest;
  const counts = ({ timestamp }: Place): boolean => filter.by === "received" || inPeriod(filter, timestamp);
  const start = (sessionId: string, history: History): { audit: Audit; line: Line } => ({
    line: new Line(restores.get(sessionId) ?? [], history.to.seq),
    audit: new Audit(sessionId, config, {
      approval: (row) => counts(row) && rows.approvals.push(approvalTable.cells(row, history.access)),
      file: (row) => counts(row) && rows.files.push(fileTable.cells(row, history.access)),
    }),
  });

  yield { approvals: csvStart(approvalTable.columns), files: csvStart(fileTable.columns) };
  const folds = new Map<string, ReturnType<typeof start>>();
  for await (const records of recordsIn(folder)) {
    for (const record of records) {
      const { sessionId } = record.header;
      const history = sessions.get(sessionId);
      if (!history || sessionId === trailId) continue;
      const fold = folds.get(sessionId) ?? start(sessionId, history);
      folds.set(sessionId, fold);
      fold.audit.add({ record, inherited: false, restoredAway: !fold.line.has(record.seq) });
      if (record.seq < history.to.seq) continue;
      fold.audit.finish();
      folds.delete(sessionId);
    }
    yield taken();
  }
  // Sessions that were purged while the bundle was being written.
  for (const { audit } of folds.values()) audit.finish();
  yield taken();
}

async function* recordsIn(folder: Folder): AsyncGenerator<LogRecord[]> {
  for (const part of partFiles(folder)) {
    for await (const lines of partLines(folder, part))
      yield lines.map((line) => new LogRecord(placeOf(line)?.seq ?? 0, line));
  }
}

/** A restore changes how the records before it stand, so all of them are needed first. */
async function restoresIn(folder: Folder): Promise<Map<string, Restore[]>> {
  const restores = new Map<string, Restore[]>();
  for await (const records of recordsIn(folder)) {
    for (const record of records) {
      const { type, sessionId } = record.header;
      if (type !== "session.restored") continue;
      const known = restores.get(sessionId) ?? [];
      known.push([record.seq, record.event.toSeq ?? record.seq - 1]);
      restores.set(sessionId, known);
    }
  }
  return restores;
}
