import type { Amount } from "@trajectory/core";
import { isStep, sharedStart, stepsOf } from "@trajectory/core/diff";
import type { LogRecord, MarkedRecord, RecordedEvent } from "@trajectory/core/events";
import { Line, type Restore } from "@trajectory/core/events";
import { buildReport } from "@trajectory/core/report";
import type { Counts } from "@trajectory/core/session";
import { contentText, excerpt, resultValue, valueText } from "@trajectory/core/session";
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
  totals: Counts & Amount & { duration: number };
  /** The date of the price table, unless the server is too old to have one. */
  pricesAsOf?: string;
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
  const { count, last, throughSeqs } = await sharedStart(stepsOf(left()), stepsOf(right()));
  const lineage = await Promise.all([...new Set([a, b])].map((id) => lineageOf(client, id)));
  return {
    sharedSteps: count,
    partAfter: last ? describe(last) : null,
    a: await sideOf(client, a, left, throughSeqs[0]),
    b: await sideOf(client, b, right, throughSeqs[1]),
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

async function sideOf(
  client: DSHClient,
  sessionId: string,
  line: ActiveLine,
  partSeq: number,
): Promise<Side> {
  const firstSteps: Step[] = [];
  let steps = 0;
  let lastId: string | undefined;
  let finalAnswer: string | null = null;
  async function* marked(): AsyncGenerator<MarkedRecord[]> {
    for await (const block of line()) {
      for (const { event } of block.filter((record) => record.seq > partSeq && isStep(record.event))) {
        if (steps++ < stepsShownMax) firstSteps.push(describe(event));
        if (event.type === "agent.message") finalAnswer = contentText(event.data.content);
      }
      lastId = block.at(-1)?.header.id ?? lastId;
      // To a report, the shared start is what a fork's inherited records are: context that counts for nothing.
      yield block.map((record) => ({ record, inherited: record.seq <= partSeq, restoredAway: false }));
    }
  }
  const report = await buildReport(sessionId, marked(), {});
  const totals = Object.fromEntries(Object.entries(report).filter(([, value]) => typeof value === "number"));
  // Only the server knows the team's own prices.
  const session = await client.getSession(sessionId);
  const cost = session.cost && (await session.getCost({ at: lastId, runs: [partSeq + 1], events: "line" }));
  const { cost_usd = null, unpriced_tokens = 0 } = cost?.runs[0] ?? {};
  return {
    sessionId,
    steps,
    firstSteps,
    finalAnswer,
    totals: { ...totals, cost_usd, unpriced_tokens } as Side["totals"],
    pricesAsOf: cost?.prices_as_of,
    filesModified: report.files_modified,
  };
}

function describe({ seq, id, type, data }: RecordedEvent): Step {
  const subject = valueText(data.tool ?? data.status ?? data.decision ?? data.name);
  const body = contentText(data.content ?? data.params ?? resultValue(data) ?? data.config);
  return { seq, id, type, summary: excerpt(`${subject} ${body}`) };
}
