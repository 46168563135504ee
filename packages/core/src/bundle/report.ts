import { newerRelease } from "../base/errors.ts";
import { asObject } from "../base/json/value.ts";
import { plural } from "../base/units.ts";
import { reportSchema } from "../config/report.ts";
import { rulesSchema } from "../config/rules.ts";
import { trailId } from "../events/event.ts";
import { Line } from "../events/timeline.ts";
import { auditSettings } from "../guard/audit-settings.ts";
import type { Folder } from "../proof/folder.ts";
import type { History } from "../proof/histories.ts";
import { type Manifest, manifestFile } from "../proof/manifest.ts";
import type { Verdict } from "../proof/verdict.ts";
import { approvalTable, commandTable, fileTable } from "../render/audit-tables.ts";
import { type Cell, csvRows, csvStart } from "../render/csv.ts";
import { Audit } from "../report/audit.ts";
import { Lineage } from "./lineage.ts";
import { Omissions } from "./omissions.ts";
import { recordsIn } from "./records.ts";

export const reportTables = ["approvals", "files", "commands"] as const;

/** The next rows of each CSV file. */
export type ReportText = Record<(typeof reportTables)[number], string>;

type Sessions = ReadonlyMap<string, History>;

/**
 * The tables of a bundle that has passed verification. It holds a fold for each
 * session whose first record has come and whose last has not. What they leave out is added to `verdict`.
 */
export async function* bundleReport(
  folder: Folder,
  manifest: Manifest,
  sessions: Sessions,
  verdict: Verdict,
): AsyncGenerator<ReportText> {
  const settings = { ...asObject(manifest.report), reading_tools: manifest.readingTools };
  // The manifest's signature has been checked, so settings that this release cannot read are a newer one's.
  const config = reportSchema.safeParse(settings).data;
  if (!config) throw newerRelease(`The report section of ${manifestFile}`);
  const rules = rulesSchema.safeParse(manifest.rules ?? []).data;
  if (!rules) throw newerRelease(`The rules section of ${manifestFile}`);
  const lineage = await Lineage.read(folder);
  const omissions = await Omissions.of(folder, manifest);
  const rows = { approvals: [] as Cell[][], files: [] as Cell[][], commands: [] as Cell[][] };
  const taken = (): ReportText => ({
    approvals: csvRows(rows.approvals.splice(0)),
    files: csvRows(rows.files.splice(0)),
    commands: csvRows(rows.commands.splice(0)),
  });
  const start = (sessionId: string, { to, access }: History): { audit: Audit; line: Line } => {
    const line = new Line(lineage.restoresOf(sessionId), to.seq);
    const isWhole = lineage.isWhole(sessionId, sessions);
    const audit = new Audit(sessionId, auditSettings({ report: config, rules }, access.project), {
      approval: (row) => omissions.admits(row) && rows.approvals.push(approvalTable.cells(row, access)),
      file(row) {
        if (!omissions.admits(row)) return;
        rows.files.push(fileTable.cells(row, access));
        if (!isWhole && row.approval_id === null) omissions.unjoined("change", row);
      },
      call(row, { status }) {
        if (row.kind !== "shell" || !omissions.admits(row)) return;
        rows.commands.push(commandTable.cells({ ...row, command: row.summary, outcome: status }, access));
        if (!isWhole && row.approval_id === null) omissions.unjoined("command", row);
      },
      // In a session that the bundle holds whole, an unjoined event is no omission: its call was never recorded.
      unjoined: (kind, place) => !isWhole && omissions.unjoined(kind, place),
    });
    for (const record of lineage.inheritedBy(sessionId))
      audit.add({ record, inherited: true, restoredAway: !line.has(record.seq) });
    return { audit, line };
  };

  yield {
    approvals: csvStart(approvalTable.columns),
    files: csvStart(fileTable.columns),
    commands: csvStart(commandTable.columns),
  };
  const folds = new Map<string, ReturnType<typeof start>>();
  for await (const records of recordsIn(folder)) {
    for (const record of records) {
      const { sessionId } = record.header;
      const history = sessions.get(sessionId);
      if (!history || sessionId === trailId) continue;
      omissions.add(record.header);
      const fold = folds.get(sessionId) ?? start(sessionId, history);
      folds.set(sessionId, fold);
      fold.audit.add({ record, inherited: false, restoredAway: !fold.line.has(record.seq) });
      if (record.seq < history.to.seq) continue;
      fold.audit.finish();
      folds.delete(sessionId);
    }
    yield taken();
  }
  // Finish the sessions whose last records never came, because they were purged while the bundle was written.
  for (const { audit } of folds.values()) audit.finish();
  if (verdict.erasedEvents > 0)
    verdict.notProven.push(
      `What ${plural(verdict.erasedEvents, "erased event")} held. The tables may lack their commands, files and decisions.`,
    );
  verdict.notProven.push(...omissions.statements());
  yield taken();
}
