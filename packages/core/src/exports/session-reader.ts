import { pMapIterable } from "p-map";
import { isKind, TrajectoryError } from "../errors.ts";
import { type MarkedRecord, markedJson } from "../events/record.ts";
import { asString } from "../json/value.ts";
import { corruptLog } from "../log/errors.ts";
import { idHash } from "../log/id-table.ts";
import type { Commit } from "../ports/commits.ts";
import { type Cell, csvRows } from "../render/csv.ts";
import { eventCells, eventColumns } from "../render/event-table.ts";
import { Audit } from "../report/audit.ts";
import { countEvent, emptyTally } from "../report/tally.ts";
import type { Runtime } from "../runtime.ts";
import { countersOf } from "../state/counters.ts";
import type { SummaryData } from "../state/summary.ts";
import { preview } from "../text.ts";
import { Digest, type DigestData } from "./digest.ts";
import { matcherFor, type TeamExport } from "./export.ts";
import { exportLimits } from "./limits.ts";
import type { Assignment } from "./session-parts.ts";
import { approvalTable, fileTable, sessionTable } from "./tables.ts";
import { type Piece, Spool, type Workspace } from "./workspace.ts";

export const tableColumns = {
  events: [...eventColumns, "project", "owner"],
  approvals: approvalTable.columns,
  files: fileTable.columns,
  sessions: sessionTable.columns,
};

export type TableName = keyof typeof tableColumns;

export const tableNames = Object.keys(tableColumns) as TableName[];

export interface ReadResult {
  pieces: Record<TableName, Piece[]>;
  digest: DigestData;
  holds: number[];
}

/** Each event of a JSON array starts with this. The file drops the first comma. */
const elementStart = Buffer.from(",\n");
const readAheadSessions = 8;
const errorCharsMax = 120;

/** Reads one part's sessions into rows of the export's tables, and a digest. */
export class SessionReader {
  readonly #spools: Record<TableName, Spool>;
  readonly #digest = new Digest();
  readonly #holds: number[] = [];

  constructor(
    private readonly runtime: Runtime,
    private readonly started: TeamExport,
    workspace: Workspace,
  ) {
    this.#spools = {
      events: new Spool(workspace),
      approvals: new Spool(workspace),
      files: new Spool(workspace),
      sessions: new Spool(workspace),
    };
  }

  async read(assignments: Assignment[]): Promise<ReadResult> {
    const { log, catalog } = this.runtime;
    const open = async (assignment: Assignment) => ({
      assignment,
      entry: await catalog.get(assignment.id),
      head: await log.head(assignment.id),
    });
    for await (const { assignment, entry, head } of pMapIterable(assignments, open, {
      concurrency: readAheadSessions,
    })) {
      const listed = entry?.listing?.head.seq ?? 0;
      if ((head?.last ?? 0) < listed)
        throw corruptLog(
          assignment.id,
          { first: (head?.last ?? 0) + 1, last: listed },
          "records are missing",
        );
      if (!head || head.body.kind === "tombstone" || head.last === assignment.outsideAt) continue;
      if ((this.started.filter.project ?? head.access.project) !== head.access.project) continue;
      await this.#session(head, assignment, entry?.listing?.summary).catch((error: unknown) => {
        // Rows of it may have been written already, so the part starts over.
        throw isKind(error, "gone")
          ? new TrajectoryError(
              "unavailable",
              "purge_under_way",
              `Session ${head.sessionId} was purged while it was being read.`,
            )
          : error;
      });
    }
    await this.#flush(1);
    const pieces = Object.fromEntries(
      tableNames.map((name) => [name, this.#spools[name].pieces]),
    ) as ReadResult["pieces"];
    return { pieces, digest: this.#digest.data, holds: this.#holds };
  }

  async #session(
    head: Commit,
    { after = 0, through = head.last }: Assignment,
    summary: SummaryData | undefined,
  ): Promise<void> {
    const { sessionId, access } = head;
    const matches = matcherFor(this.started.filter);
    // A row about a call or an approval comes later than its event, and belongs if that event does.
    const included = new Uint8Array(head.last + 1);
    const audit = this.#auditOf(head, (seq) => included[seq] === 1);
    const tally = emptyTally();
    let events = 0;
    const margin = exportLimits.pieceMarginRecords;
    for await (const block of this.runtime.log.marked(head, {
      first: Math.max(1, after + 1 - margin),
      last: through + margin,
    })) {
      const kept = block.filter(
        ({ record, inherited }) =>
          !inherited && record.seq > after && record.seq <= through && matches(record),
      );
      for (const { record } of kept) {
        included[record.seq] = 1;
        countEvent(tally, record.event);
        if (record.header.type === "error.occurred")
          this.#digest.error(preview(asString(record.event.data.message) ?? "(no message)", errorCharsMax));
      }
      events += kept.length;
      this.#writeEvents(kept, head);
      for (const marked of block) audit.add(marked);
      await this.#flush();
    }
    audit.finish();
    if (events === 0) return;

    const stats = { ...countersOf(tally), events, sessions: after === 0 ? 1 : 0 };
    const span = {
      firstSeq: included.indexOf(1),
      lastSeq: included.lastIndexOf(1),
      earliest: tally.earliest,
      latest: tally.latest,
    };
    this.#writeRow(
      "sessions",
      sessionTable.cells(
        { id: sessionId, title: summary?.title, parentId: summary?.parentId, ...span, stats },
        access,
      ),
    );
    this.#digest.session(access.project, stats);
    this.#holds.push(idHash(sessionId));
  }

  #auditOf({ sessionId, access }: Commit, belongs: (seq: number) => boolean): Audit {
    return new Audit(sessionId, this.runtime.config.report, {
      approval: (row) => {
        if (!belongs(row.seq)) return;
        this.#digest.approval(row);
        this.#writeRow("approvals", approvalTable.cells(row, access));
      },
      file: (row) => {
        if (!belongs(row.seq)) return;
        this.#digest.file(access.project, row);
        this.#writeRow("files", fileTable.cells(row, access));
      },
      call: (row) => {
        if (belongs(row.seq)) this.#digest.call(row);
      },
    });
  }

  #writeEvents(kept: MarkedRecord[], { access }: Commit): void {
    const { format } = this.started;
    if (format === "csv")
      this.#spools.events.write(
        csvRows(kept.map((marked) => [...eventCells(marked), access.project, access.owner])),
      );
    if (format === "json")
      this.#spools.events.write(Buffer.concat(kept.flatMap((marked) => [elementStart, markedJson(marked)])));
  }

  #writeRow(table: TableName, cells: Cell[]): void {
    if (this.started.format === "csv") this.#spools[table].write(csvRows([cells]));
  }

  async #flush(bytesMin?: number): Promise<void> {
    for (const name of tableNames) await this.#spools[name].flush(bytesMin);
  }
}
