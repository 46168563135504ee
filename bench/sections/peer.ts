import { dayMs } from "@trajectory/core";
import type { AppendResult } from "@trajectory/core/log";
import { type Castore, openCastore } from "../castore.ts";
import type { Corpus } from "../corpus.ts";
import { Meter } from "../cost/meter.ts";
import { type Figure, median, race, rounded, type Section, type Settings, timeMs } from "../figures.ts";
import { decoded, type Gateway } from "../gateway.ts";
import { type FunctionOptions, Rig } from "../rig.ts";

const rounds = 21;
/** Waiting is most of the time there, so it varies less, and a round takes far longer. */
const roundsWithLatency = 5;
/** By events a request: how many times as fast as Castore an append must be. */
const appendMarks = [
  { perRequest: 1, bare: 0.75, withLatency: 0.95 },
  { perRequest: 20, bare: 8, withLatency: 12 },
  { perRequest: 100, bare: 16, withLatency: 30 },
] as const;
const perSecond = (events: number, ms: number): string => `${rounded((events * 1000) / ms)} events/s`;

let sessions = 0;
const newSessionId = (): string => `sess_${sessions++}`;

/** Times the appends of `count` events to a session. Serialising is inside the time, as it is for Castore. */
const timeAppends = (
  api: Gateway,
  id: string,
  corpus: Corpus,
  count: number,
  perRequest: number,
): Promise<number> =>
  timeMs(async () => {
    for (const body of corpus.bodies(0, count, perRequest)) await api.append(id, body);
  });

async function createSession(api: Gateway): Promise<string> {
  const id = newSessionId();
  await api.call("POST", "/v1/sessions", JSON.stringify({ id }));
  return id;
}

/** Our whole handler against Castore's adapter alone, with no latency on either side. */
async function bareAppends(rig: Rig, castore: Castore, { corpus, scale }: Settings): Promise<Figure[]> {
  const count = Math.ceil(500 * scale);
  const { api } = rig.coldFunction({ latency: false });
  const ours = (perRequest: number) => async (): Promise<number> =>
    timeAppends(api, await createSession(api), corpus, count, perRequest);
  const ms = await race(rounds, {
    castore: () => castore.append(newSessionId(), corpus.slice(0, count)),
    1: ours(1),
    20: ours(20),
    100: ours(100),
  });
  return appendMarks.map(({ perRequest, bare }) => ({
    measure: `Append, ${perRequest} a request, against Castore's bare adapter`,
    value: ms.castore / ms[perRequest],
    unit: "×",
    mark: { atLeast: bare },
    detail: `${perSecond(count, ms[perRequest])}; Castore ${perSecond(count, ms.castore)}`,
  }));
}

/** Both behind the same handler, auth and redaction, and both with storage latency. */
async function appendsWithLatency(
  rig: Rig,
  castore: Castore,
  { corpus, scale }: Settings,
): Promise<Figure[]> {
  const count = Math.ceil(500 * scale);
  const { api } = rig.coldFunction({ latency: true });
  const peer = castore.behindHandler();
  const figures: Figure[] = [];
  for (const { perRequest, withLatency } of appendMarks) {
    const ms = await race(roundsWithLatency, {
      ours: async () => timeAppends(api, await createSession(api), corpus, count, perRequest),
      castore: () => timeAppends(peer, newSessionId(), corpus, count, perRequest),
    });
    figures.push({
      measure: `Append, ${perRequest} a request, against Castore, with latency`,
      value: ms.castore / ms.ours,
      unit: "×",
      mark: { atLeast: withLatency },
      detail: `${perSecond(count, ms.ours)}; Castore behind the same handler ${perSecond(count, ms.castore)}`,
    });
  }
  return figures;
}

const appends = async (rig: Rig, castore: Castore, settings: Settings): Promise<Figure[]> => [
  ...(await bareAppends(rig, castore, settings)),
  ...(await appendsWithLatency(rig, castore, settings)),
];

/** One client's appends, each to the next of three function instances, as Lambda may spread them. */
async function appendsInTurn(rig: Rig, corpus: Corpus, hinted: boolean): Promise<Figure> {
  const calls = { puts: 0, queries: 0 };
  const wrap: FunctionOptions["wrap"] = ({ commits, ...backends }) => ({
    ...backends,
    commits: {
      put(commit) {
        calls.puts++;
        return commits.put(commit);
      },
      query(query) {
        calls.queries++;
        return commits.query(query);
      },
    },
  });
  const instances = [1, 2, 3].map(() => rig.coldFunction({ wrap }).api);
  const id = newSessionId();
  let seenSeq: number | undefined;
  for (const [position, body] of [...corpus.bodies(0, corpus.length, 1)].entries()) {
    const answer = await (instances[position % instances.length] as Gateway).append(id, body, seenSeq);
    if (hinted) seenSeq = (JSON.parse(decoded(answer)) as AppendResult).head.seq;
  }
  return {
    measure: `Puts an append over three instances in turn, ${hinted ? "with" : "without"} the hint`,
    value: calls.puts / corpus.length,
    unit: "",
    mark: hinted ? { atMost: 1.1 } : undefined,
    detail: `and ${rounded(calls.queries / corpus.length)} queries of the log table`,
  };
}

async function writes(rig: Rig, castore: Castore, { corpus }: Settings): Promise<Figure[]> {
  const figures: Figure[] = [];
  const peerUnits = castore.writeUnits("sess_units", corpus.slice(0, corpus.length)) / corpus.length;
  for (const [perRequest, atMost] of [
    [1, 1.3],
    [20, 0.35],
  ] as const) {
    const meter = new Meter();
    const { api } = rig.coldFunction({ wrap: meter.wrap });
    const id = `sess_${String(perRequest).padStart(24, "0")}`;
    const calls: number[] = [];
    let units = 0;
    let objects = 0;
    for (const body of corpus.bodies(0, corpus.length, perRequest)) {
      await api.append(id, body);
      const usage = meter.take();
      units += usage.logWriteUnits;
      objects += usage.s3Puts;
      calls.push(usage.dynamodbCalls);
    }
    const detail = `Castore ${rounded(peerUnits)}; ${objects} commits went to S3`;
    figures.push({
      measure: `Log-table write units an event, ${perRequest} a request`,
      value: units / corpus.length,
      unit: "",
      mark: { atMost },
      detail,
    });
    if (perRequest === 20)
      figures.push({
        measure: "DynamoDB calls in a warm append",
        value: median(calls),
        unit: "",
        mark: { atMost: 1 },
      });
  }
  return [...figures, await appendsInTurn(rig, corpus, true), await appendsInTurn(rig, corpus, false)];
}

async function reads(rig: Rig, castore: Castore, { corpus, scale }: Settings): Promise<Figure[]> {
  const count = Math.ceil(10_000 * scale);
  await rig.fill(corpus, "archived", { to: count, perRequest: 20 });
  rig.advanceClock(31 * dayMs);
  await rig.runJob("lifecycle");
  await rig.fill(corpus, "active", { to: count, perRequest: 20 });
  await castore.append("read", corpus.slice(0, count));

  // Castore reads with no latency, and it returns parsed events, so our time includes the client's parse.
  const { api } = rig.coldFunction({ latency: false });
  const parsed = (id: string) => async (): Promise<void> => {
    let events = 0;
    for await (const page of api.pages(id))
      events += (JSON.parse(decoded(page)) as { events: unknown[] }).events.length;
    if (events !== count + 1) throw new Error(`${id} gave ${events} events.`);
  };
  const ms = await race(rounds, {
    async castore() {
      if ((await castore.read("read")) !== count) throw new Error("Castore gave too few events.");
    },
    active: parsed("active"),
    archived: parsed("archived"),
  });
  return (
    [
      ["active", 2],
      ["archived", 3.5],
    ] as const
  ).map(([id, atLeast]) => ({
    measure: `Read ${rounded(count)} events, ${id}, against Castore`,
    value: ms.castore / ms[id],
    unit: "×",
    mark: { atLeast },
    detail: `${rounded(ms[id])} ms with the client's parse; Castore ${rounded(ms.castore)} ms`,
  }));
}

const besideCastore =
  (measure: typeof appends): Section =>
  (settings) =>
    Rig.use(async (rig) => {
      const castore = await openCastore(rig);
      return measure(rig, castore, settings).finally(castore.close);
    });

export const append = besideCastore(appends);
export const units = besideCastore(writes);
export const read = besideCastore(reads);
