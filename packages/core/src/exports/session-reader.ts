import { pMapIterable } from "p-map";
import { isKind } from "../base/errors.ts";
import { asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { readAhead } from "../base/read-ahead.ts";
import { preview } from "../base/text.ts";
import { costOf, sessionCost } from "../cost/cost.ts";
import { type MarkedRecord, markedJson } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import { auditSettings } from "../guard/audit-settings.ts";
import { corruptLog, purgeUnderWay } from "../log/errors.ts";
import { idHash } from "../log/id-table.ts";
import type { Commit } from "../ports/commits.ts";
import { approvalTable, callTable, fileTable } from "../render/audit-tables.ts";
import { type Cell, csvRows } from "../render/csv.ts";
import { eventCells, eventColumns } from "../render/event-table.ts";
import { Audit } from "../report/audit.ts";
import { GuardCounts } from "../report/guard-summary.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { countersOf } from "../session/counters.ts";
import { TokensByModel } from "../session/models.ts";
import { Summary, type SummaryData } from "../session/summary.ts";
import { countEvent, emptyTally, tokenChannel } from "../session/tally.ts";
import { ChunkWriter } from "./chunk-writer.ts";
import { matcherFor, type TeamExport } from "./export.ts";
import { ExportSummary, type ExportSummaryData } from "./export-summary.ts";
import type { Assignment } from "./session-shards.ts";
import { sessionTable } from "./session-table.ts";
import type { Chunk, Workspace } from "./workspace.ts";

export const tableColumns = {
  events: [...eventColumns, "project", "owner"],
  approvals: approvalTable.columns,
  files: fileTable.columns,
  sessions: sessionTable.columns,
  calls: callTable.columns,
};

export type TableName = keyof typeof tableColumns;

export const tableNames = Object.keys(tableColumns) as TableName[];

/** The table of calls says what the rules made of each, so a team with no rules is spared it. */
export const hasCallTable = ({ rules }: Runtime["config"]): boolean => rules.length > 0;

/** What a worker leaves of one shard. It is stored as JSON, so the members keep their names. */
export interface ReadResult {
  /** The chunks that hold the rows of each table. */
  pieces: Record<TableName, Chunk[]>;
  digest: ExportSummaryData;
  /** The `idHash` of each session that has rows here. */
  holds: number[];
}

interface OpenSession {
  head: Commit;
  /**
   * The records that belong to this shard. `blocks` has some more on each side, for joining calls to their
   * results.
   */
  range: SeqRange;
  /** The catalog's summary, when only a range of the session is read and so may lack its title and parent. */
  listed: SummaryData | undefined;
  blocks: AsyncIterable<MarkedRecord[]>;
}

/** What comes before each event of a JSON array. The first comma is dropped when the file is put together. */
const elementStart = Buffer.from(",\n");
const errorCharsMax = 120;
/** Sessions that a worker starts to read while it works on an earlier one. */
const readAheadSessions = 4;

/** Reads one shard's sessions into rows of the export's tables, and into a summary. */
export class SessionReader {
  readonly #writers: Record<TableName, ChunkWriter>;
  readonly #summary = new ExportSummary();
  readonly #sessionHashes: number[] = [];

  constructor(
    private readonly runtime: Pick<Runtime, "catalog" | "config" | "log" | "snapshots">,
    private readonly started: TeamExport,
    workspace: Workspace,
  ) {
    this.#writers = {
      events: new ChunkWriter(workspace),
      approvals: new ChunkWriter(workspace),
      files: new ChunkWriter(workspace),
      sessions: new ChunkWriter(workspace),
      calls: new ChunkWriter(workspace),
    };
  }

  async read(assignments: Assignment[]): Promise<ReadResult> {
    try {
      return await this.#readAll(assignments);
    } finally {
      // Wait for uploads even after a failure: Lambda would freeze one, and could finish it after a purge has
      // cleared the export.
      for (const name of tableNames) await this.#writers[name].settled();
    }
  }

  async #readAll(assignments: Assignment[]): Promise<ReadResult> {
    const ahead = { concurrency: readAheadSessions };
    for await (const session of pMapIterable(assignments, (assignment) => this.#open(assignment), ahead)) {
      if (!session) continue;
      await this.#session(session).catch((error: unknown) => {
        // The session was purged while it was read. Some of its rows may be written already, so the shard starts
        // over.
        throw isKind(error, "gone") ? purgeUnderWay(session.head.sessionId) : error;
      });
    }
    const pieces = {} as ReadResult["pieces"];
    for (const name of tableNames) pieces[name] = await this.#writers[name].finish();
    return { pieces, digest: this.#summary.data, holds: this.#sessionHashes };
  }

  /** Starts to read a session, unless none of it is in the export. */
  async #open(assignment: Assignment): Promise<OpenSession | undefined> {
    const { id, listedSeq = 0, outside, after = 0, through } = assignment;
    const { log, catalog } = this.runtime;
    const isPartial = after > 0 || through !== undefined;
    const head = await (outside || isPartial ? log.head(id) : log.reader.headWithStart(id));
    const missing = { first: (head?.last ?? 0) + 1, last: listedSeq };
    if (missing.first <= missing.last) throw corruptLog(id, missing, "records are missing");
    if (!head || head.body.kind === "tombstone" || (outside && head.last === listedSeq)) return undefined;
    if ((this.started.filter.project ?? head.access.project) !== head.access.project) return undefined;
    const range = { first: after + 1, last: through ?? head.last };
    const margin = limits.exportJoinEventsMax;
    const blocks = log.marked(head, { first: Math.max(1, range.first - margin), last: range.last + margin });
    const listed = isPartial ? (await catalog.get(id))?.listing?.summary : undefined;
    return { head, range, listed, blocks: readAhead(blocks) };
  }

  async #session({ head, range, listed, blocks }: OpenSession): Promise<void> {
    const { sessionId, access } = head;
    const matches = matcherFor(this.started.filter);
    // A row about a call or an approval is emitted after its event was read, and is exported only if that event
    // is.
    const included = new Uint8Array(head.last + 1);
    const guard = new GuardCounts();
    const audit = this.#auditOf(head, (seq) => included[seq] === 1, guard);
    const tally = emptyTally();
    const summary = new Summary(sessionId);
    const models = await this.#modelsBefore(head, range.first - limits.exportJoinEventsMax);
    let events = 0;
    for await (const block of blocks) {
      const kept = block.filter(
        ({ record, inherited }) =>
          !inherited && record.seq >= range.first && record.seq <= range.last && matches(record),
      );
      for (const { record } of kept) {
        included[record.seq] = 1;
        countEvent(tally, record.event);
        if (record.event.erased) this.#summary.erasedEvent();
        if (record.header.type === "error.occurred")
          this.#summary.error(preview(asString(record.event.data.message) ?? "(no message)", errorCharsMax));
      }
      events += kept.length;
      this.#writeEvents(kept, head);
      for (const marked of block) {
        audit.add(marked);
        models.add(marked.record.event, { inherited: included[marked.record.seq] !== 1 });
        if (marked.record.header.type.startsWith("session.")) summary.add(marked.record);
      }
      for (const name of tableNames) await this.#writers[name].flush();
    }
    audit.finish();
    if (events === 0) return;

    const stats = { ...countersOf(tally), events, sessions: range.first === 1 ? 1 : 0 };
    const byModel = await costOf(models.tokens(tokenChannel(tally)), this.runtime.config.prices);
    const cost = { ...byModel, ...sessionCost(byModel) };
    const span = {
      firstSeq: included.indexOf(1),
      lastSeq: included.lastIndexOf(1),
      earliest: tally.earliest,
      latest: tally.latest,
    };
    const { title, parentId } = listed ?? summary.data;
    this.#writeRow(
      "sessions",
      sessionTable.cells({ id: sessionId, title, parentId, ...span, stats, cost, guard }, access),
    );
    this.#summary.session(access.project, stats);
    this.#summary.cost(access.project, cost);
    this.#sessionHashes.push(idHash(sessionId));
  }

  /** A range that starts within a session learns from a snapshot which model the config named before it. */
  async #modelsBefore(head: Commit, firstRead: number): Promise<TokensByModel> {
    const snapshot = firstRead > 1 ? await this.runtime.snapshots.newestState(head, () => true) : undefined;
    return new TokensByModel({ changes: snapshot?.models?.changes.filter(([seq]) => seq < firstRead) ?? [] });
  }

  #auditOf({ sessionId, access }: Commit, belongs: (seq: number) => boolean, guard: GuardCounts): Audit {
    return new Audit(sessionId, auditSettings(this.runtime.config, access.project), {
      approval: (row) => {
        if (!belongs(row.seq)) return;
        this.#summary.approval(row);
        this.#writeRow("approvals", approvalTable.cells(row, access));
      },
      file: (row) => {
        if (!belongs(row.seq)) return;
        this.#summary.file(access.project, row);
        this.#writeRow("files", fileTable.cells(row, access));
      },
      call: (row, judgement) => {
        if (!belongs(row.seq)) return;
        this.#summary.call(row, judgement);
        guard.add(judgement);
        if (hasCallTable(this.runtime.config)) this.#writeRow("calls", callTable.cells(row, access));
      },
    });
  }

  #writeEvents(kept: MarkedRecord[], { access }: Commit): void {
    const { format } = this.started;
    if (kept.length === 0) return;
    const writer = this.#writers.events;
    if (format === "json")
      writer.write(Buffer.concat(kept.flatMap((marked) => [elementStart, markedJson(marked)])));
    if (format === "csv")
      writer.write(
        Buffer.from(csvRows(kept.map((marked) => [...eventCells(marked), access.project, access.owner]))),
      );
  }

  #writeRow(table: TableName, cells: Cell[]): void {
    if (this.started.format === "csv") this.#writers[table].write(Buffer.from(csvRows([cells])));
  }
}
