import { asObject, asString } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { preview, truncate } from "../base/text.ts";
import { type RecordedEvent, sessionIdPattern } from "../events/event.ts";
import type { LogRecord } from "../events/record.ts";
import { type StoredModels, TokensByModel } from "./models.ts";
import { countEvent, emptyTally, type GuardAdjustment, guardAdjustment, type Tally } from "./tally.ts";
import type { StoredTokens } from "./token-table.ts";

export const relations = ["fork", "claimed_fork", "subagent"] as const;

/** What a list shows of a session. */
export interface SummaryData {
  title?: string;
  /** The start of the first user message. */
  preview?: string;
  parentId?: string;
  relation?: (typeof relations)[number];
  /** When the session's first own record was received, and that event's own time. */
  createdAt: number;
  startedAt: number;
  /** The earliest and latest timestamp of the session's own records, so that an export of another period can skip it. */
  timestamps?: [min: number, max: number];
  /** How many of the session's own records are stubs, if any are. */
  erased?: number;
}

const previewCharsMax = 80;

/** The summary without the texts that may have come from these records. */
export function withoutTextsOf(summary: SummaryData, records: readonly LogRecord[]): SummaryData {
  const types = new Set(records.map(({ header }) => header.type));
  return {
    ...summary,
    title: types.has("session.created") || types.has("session.config_changed") ? undefined : summary.title,
    preview: types.has("user.message") ? undefined : summary.preview,
  };
}

/** Folds a session's records into what lists show of it. */
export class Summary {
  readonly data: SummaryData;

  /** Unlike a state's tally, this one counts restored-away events and leaves inherited ones out. */
  readonly tally: Tally;
  readonly models: TokensByModel;
  /** The tokens of the newest of the session's own records. */
  lastBilled: StoredTokens = [];
  /** How that record changed the overlap between the guard's records and the agent's log. */
  lastAdjustment: GuardAdjustment = { unlogged: 0, echoes: 0 };

  constructor(
    private readonly sessionId: string,
    from?: { summary?: SummaryData; tally?: Tally; models?: StoredModels },
  ) {
    this.data = { createdAt: 0, startedAt: 0, ...from?.summary };
    this.tally = structuredClone(from?.tally) ?? emptyTally();
    this.models = new TokensByModel(from?.models);
  }

  static of(sessionId: string, records: readonly LogRecord[]): Summary {
    const summary = new Summary(sessionId);
    for (const record of records) summary.add(record);
    return summary;
  }

  add(record: LogRecord): void {
    const { data } = this;
    const { type, sessionId, receivedAt, timestamp } = record.header;
    if (type === "session.created" && data.title === undefined) this.#entitle(record.event.data.title);
    if (type === "session.config_changed") this.#entitle(asObject(record.event.data.config).title);
    if (type === "user.message" && data.preview === undefined) {
      data.preview = preview(asString(record.event.data.content) ?? "", previewCharsMax) || undefined;
    }
    if (sessionId !== this.sessionId) {
      if (type.startsWith("session.")) this.models.add(record.event, { inherited: true });
      return;
    }
    this.lastBilled = this.models.add(record.event);
    data.createdAt ||= receivedAt;
    data.startedAt ||= timestamp;
    const [min, max] = data.timestamps ?? [timestamp, timestamp];
    data.timestamps = [Math.min(min, timestamp), Math.max(max, timestamp)];
    const before = guardAdjustment(this.tally);
    countEvent(this.tally, record.event);
    const { unlogged, echoes } = guardAdjustment(this.tally);
    this.lastAdjustment = { unlogged: unlogged - before.unlogged, echoes: echoes - before.echoes };
    if (record.event.erased) data.erased = (data.erased ?? 0) + 1;
    if (type === "session.created" || type === "session.forked") this.#link(record.event);
  }

  #entitle(title: unknown): void {
    if (typeof title === "string") this.data.title = truncate(title, limits.titleCharsMax);
  }

  /** Records the session's parent. A parent that a client claims never replaces that of a fork the server made. */
  #link({ type, verified, data }: RecordedEvent): void {
    const parentId = asString(data.parentSessionId) ?? "";
    if (this.data.relation === "fork" || !sessionIdPattern.test(parentId) || parentId === this.sessionId)
      return;
    this.data.parentId = parentId;
    if (type === "session.created") this.data.relation = "subagent";
    else this.data.relation = verified ? "fork" : "claimed_fork";
  }
}
