import { sameJson, stringifyJson } from "@trajectory/core";
import { reportSchema } from "@trajectory/core/config";
import type { LogRecord, MarkedRecord, RecordedEvent } from "@trajectory/core/events";
import { Line, type Restore } from "@trajectory/core/events";
import { buildReport, excerpt } from "@trajectory/core/report";
import type { Counts } from "@trajectory/core/session";
import { contentText, valueText } from "@trajectory/core/session";
import type { DSHClient } from "@trajectory/sdk";
import { recordsOf } from "../records.ts";
import { type Lineage, lineageOf } from "./lineage.ts";

const stepsShownMax = 10;

export interface Step {
  seq: number;
  id: string;
  type: string;
  summary: string;
}

/** What one session's active line does after the two part. */
export interface Side {
  sessionId: string;
  steps: number;
  firstSteps: Step[];
  finalAnswer: string | null;
  totals: Counts & { duration: number };
  filesModified: string[];
}

export interface Diff {
  sharedSteps: number;
  /** The last step that both have, as the first session recorded it. */
  partAfter: Step | null;
  a: Side;
  b: Side;
  lineage: Lineage[];
}

type ActiveLine = () => AsyncGenerator<LogRecord[]>;

export async function diffSessions(client: DSHClient, a: string, b: string): Promise<Diff> {
  const [left, right] = [await activeLine(client, a), await activeLine(client, b)];
  const { count, last } = await sharedStart(stepsOf(left), stepsOf(right));
  const lineage = await Promise.all([...new Set([a, b])].map((id) => lineageOf(client, id)));
  return {
    sharedSteps: count,
    partAfter: last ? describe(last[0].event) : null,
    a: await sideOf(a, left, last?.[0].seq ?? 0),
    b: await sideOf(b, right, last?.[1].seq ?? 0),
    lineage: lineage.filter((found) => found !== undefined),
  };
}

/** The line is fixed at the present head, so that a running session reads the same each time. */
async function activeLine(client: DSHClient, id: string): Promise<ActiveLine> {
  const session = await client.getSession(id);
  const restores: Restore[] = [];
  for await (const { seq, toSeq = seq - 1 } of session.events({ eventType: "session.restored" })) {
    restores.push([seq, toSeq]);
  }
  const line = new Line(restores, session.head.seq);
  return async function* () {
    for await (const block of recordsOf(client, id, session.head.seq))
      yield block.filter(({ seq }) => line.has(seq));
  };
}

const bookkeeping = new Set(["session.created", "session.forked", "session.restored"]);
const isStep = (record: LogRecord): boolean => !bookkeeping.has(record.header.type);

async function* stepsOf(line: ActiveLine): AsyncGenerator<LogRecord, undefined> {
  for await (const block of line()) yield* block.filter(isStep);
}

/** Two runs of one task differ in these even where they do the same. */
const incidental = new Set(["toolCallId", "approvalId", "callId", "duration_ms", "usage"]);

function sameStep(left: LogRecord, right: LogRecord): boolean {
  const substance = ({ event: { type, data } }: LogRecord): string =>
    stringifyJson([type, Object.fromEntries(Object.entries(data).filter(([name]) => !incidental.has(name)))]);
  return left.bytes.equals(right.bytes) || sameJson(substance(left), substance(right));
}

async function sharedStart(
  left: AsyncGenerator<LogRecord, undefined>,
  right: AsyncGenerator<LogRecord, undefined>,
): Promise<{ count: number; last: [LogRecord, LogRecord] | undefined }> {
  let count = 0;
  let last: [LogRecord, LogRecord] | undefined;
  try {
    for await (const one of left) {
      const { value: other } = await right.next();
      if (!other || !sameStep(one, other)) break;
      count++;
      last = [one, other];
    }
  } finally {
    await right.return(undefined);
  }
  return { count, last };
}

async function sideOf(sessionId: string, line: ActiveLine, partSeq: number): Promise<Side> {
  const firstSteps: Step[] = [];
  let steps = 0;
  let finalAnswer: string | null = null;
  async function* marked(): AsyncGenerator<MarkedRecord[]> {
    for await (const block of line()) {
      for (const { event } of block.filter((record) => record.seq > partSeq && isStep(record))) {
        if (steps++ < stepsShownMax) firstSteps.push(describe(event));
        if (event.type === "agent.message") finalAnswer = contentText(event.data.content);
      }
      // To a report, the shared start is what a fork's inherited records are: context that counts for nothing.
      yield block.map((record) => ({ record, inherited: record.seq <= partSeq, restoredAway: false }));
    }
  }
  const report = await buildReport(sessionId, marked(), reportSchema.parse({}));
  const totals = Object.fromEntries(Object.entries(report).filter(([, value]) => typeof value === "number"));
  return {
    sessionId,
    steps,
    firstSteps,
    finalAnswer,
    totals: totals as Side["totals"],
    filesModified: report.files_modified,
  };
}

function describe({ seq, id, type, data }: RecordedEvent): Step {
  const subject = valueText(data.tool ?? data.status ?? data.decision ?? data.name);
  const body = contentText(data.content ?? data.params ?? data.result ?? data.message ?? data.config);
  return { seq, id, type, summary: excerpt(`${subject} ${body}`) };
}
