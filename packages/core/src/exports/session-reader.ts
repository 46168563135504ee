import { pMapIterable } from "p-map";
import { isKind } from "../base/errors.ts";
import { asString } from "../base/json/value.ts";
import { readAhead } from "../base/read-ahead.ts";
import { preview } from "../base/text.ts";
import { type MarkedRecord, markedJson } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import { corruptLog, purgeUnderWay } from "../log/errors.ts";
import { idHash } from "../log/id-table.ts";
import type { Commit } from "../ports/commits.ts";
import { approvalTable, fileTable } from "../render/audit-tables.ts";
import { type Cell, csvRow } from "../render/csv.ts";
import { eventColumns, writeEventRow } from "../render/event-table.ts";
import { Audit } from "../report/audit.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { countersOf } from "../session/counters.ts";
import { Summary, type SummaryData } from "../session/summary.ts";
import { countEvent, emptyTally } from "../session/tally.ts";
import { Digest, type DigestData } from "./digest.ts";
import { matcherFor, type TeamExport } from "./export.ts";
import { exportLimits } from "./limits.ts";
import type { Assignment } from "./session-parts.ts";
import { sessionTable } from "./session-table.ts";
import { Spool } from "./spool.ts";
import type { Piece, Workspace } from "./workspace.ts";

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

interface OpenSession {
  head: Commit;
  /** The records that are this part's. `blocks` has some more on each side. */
  range: SeqRange;
  /** A whole session tells its title and parent itself. A piece has them from the catalog. */
  listed: SummaryData | undefined;
  blocks: AsyncIterable<MarkedRecord[]>;
}

/** Each event of a JSON array starts with this. The file drops the first comma. */
const elementStart = Buffer.from(",\n");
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
    try {
      return await this.#readAll(assignments);
    } finally {
      // A function that is frozen with a write under way could finish it after a purge has cleared the export.
      for (const name of tableNames) await this.#spools[name].settled();
    }
  }

  async #readAll(assignments: Assignment[]): Promise<ReadResult> {
    const ahead = { concurrency: exportLimits.readAheadSessions };
    for await (const session of pMapIterable(assignments, (assignment) => this.#open(assignment), ahead)) {
      if (!session) continue;
      await this.#session(session).catch((error: unknown) => {
        // Rows of it may have been written already, so the part starts over.
        throw isKind(error, "gone") ? purgeUnderWay(session.head.sessionId) : error;
      });
    }
    const pieces = {} as ReadResult["pieces"];
    for (const name of tableNames) pieces[name] = await this.#spools[name].finish();
    return { pieces, digest: this.#digest.data, holds: this.#holds };
  }

  /** Starts to read a session, unless none of it is in the export. */
  async #open(assignment: Assignment): Promise<OpenSession | undefined> {
    const { id, listedSeq = 0, outside, after = 0, through } = assignment;
    const { log, catalog } = this.runtime;
    const isPiece = after > 0 || through !== undefined;
    const head = await (outside || isPiece ? log.head(id) : log.reader.headWithStart(id));
    const missing = { first: (head?.last ?? 0) + 1, last: listedSeq };
    if (missing.first <= missing.last) throw corruptLog(id, missing, "records are missing");
    if (!head || head.body.kind === "tombstone" || (outside && head.last === listedSeq)) return undefined;
    if ((this.started.filter.project ?? head.access.project) !== head.access.project) return undefined;
    const range = { first: after + 1, last: through ?? head.last };
    const margin = exportLimits.pieceMarginRecords;
    const blocks = log.marked(head, { first: Math.max(1, range.first - margin), last: range.last + margin });
    const listed = isPiece ? (await catalog.get(id))?.listing?.summary : undefined;
    return { head, range, listed, blocks: readAhead(blocks) };
  }

  async #session({ head, range, listed, blocks }: OpenSession): Promise<void> {
    const { sessionId, access } = head;
    const matches = matcherFor(this.started.filter);
    // A row about a call or an approval comes later than its event, and belongs if that event does.
    const included = new Uint8Array(head.last + 1);
    const audit = this.#auditOf(head, (seq) => included[seq] === 1);
    const tally = emptyTally();
    const summary = new Summary(sessionId);
    let events = 0;
    for await (const block of blocks) {
      const kept = block.filter(
        ({ record, inherited }) =>
          !inherited && record.seq >= range.first && record.seq <= range.last && matches(record),
      );
      for (const { record } of kept) {
        included[record.seq] = 1;
        countEvent(tally, record.outline);
        if (record.header.type === "error.occurred")
          this.#digest.error(preview(asString(record.event.data.message) ?? "(no message)", errorCharsMax));
      }
      events += kept.length;
      this.#writeEvents(kept, head);
      for (const marked of block) {
        audit.add(marked);
        if (marked.record.header.type.startsWith("session.")) summary.add(marked.record);
      }
      for (const name of tableNames) await this.#spools[name].flush();
    }
    audit.finish();
    if (events === 0) return;

    const stats = { ...countersOf(tally), events, sessions: range.first === 1 ? 1 : 0 };
    const span = {
      firstSeq: included.indexOf(1),
      lastSeq: included.lastIndexOf(1),
      earliest: tally.earliest,
      latest: tally.latest,
    };
    const { title, parentId } = listed ?? summary.data;
    this.#writeRow(
      "sessions",
      sessionTable.cells({ id: sessionId, title, parentId, ...span, stats }, access),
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
    const { rows } = this.#spools.events;
    const rowEnd = `,${csvRow([access.project, access.owner])}`;
    for (const marked of kept) {
      if (format === "csv") writeEventRow(rows, marked, rowEnd);
      if (format !== "json") continue;
      rows.write(elementStart);
      rows.write(markedJson(marked));
    }
  }

  #writeRow(table: TableName, cells: Cell[]): void {
    if (this.started.format === "csv") this.#spools[table].rows.write(csvRow(cells));
  }
}
