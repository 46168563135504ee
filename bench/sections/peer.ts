import { dayMs } from "@trajectory/core";
import { LogRecord } from "@trajectory/core/events";
import type { Commit } from "@trajectory/core/ports";
import { createRedactor } from "@trajectory/core/redaction";
import type { Runtime } from "@trajectory/core/runtime";
import { type Castore, openCastore } from "../castore.ts";
import type { CorpusEvent } from "../corpus.ts";
import { Meter } from "../cost/meter.ts";
import { type Figure, median, race, rounded, type Section, type Settings, timeMs } from "../figures.ts";
import { decoded } from "../gateway.ts";
import { Rig } from "../rig.ts";

const rounds = 21;
const batchSizes = [1, 20, 100] as const;
const appendMarks = { 1: 0.85, 20: 10, 100: 20 };
const perSecond = (events: number, ms: number): string => `${rounded((events * 1000) / ms)} events/s`;

const redact = createRedactor();

/** The least that checking an event can be: that it is JSON, and holds no secret. */
function parsedAndScanned(json: string): string {
  JSON.parse(json);
  return redact(json).json;
}

/** The most that these formats allow: encode, hash, compress and store, with no request, key, schema or id check. */
async function appendBare(
  { committer }: Runtime,
  sessionId: string,
  events: CorpusEvent[],
  perRequest: number,
  check: (json: string) => string,
): Promise<void> {
  const stamp = { sessionId, receivedAt: Date.now(), actor: "key:bench" };
  let head: Commit | undefined;
  for (let done = 0; done < events.length; done += perRequest) {
    const records = events
      .slice(done, done + perRequest)
      .map(({ id, type, timestamp, data }, offset) =>
        LogRecord.encode(
          { id, type, timestamp: Number(timestamp), dataJson: check(JSON.stringify(data)) },
          { seq: done + offset + 1, ...stamp },
        ),
      );
    head = await committer.prepare(head, { owner: stamp.actor, project: "default" }, records);
    await committer.put(head);
  }
}

/** Each round appends the corpus to a session that has just been created. */
async function appends(rig: Rig, castore: Castore, { corpus, scale }: Settings): Promise<Figure[]> {
  const count = Math.ceil(500 * scale);
  const { api, runtime } = rig.coldFunction();
  let sessions = 0;
  const ours = (perRequest: number) => async (): Promise<number> => {
    const id = `sess_${sessions++}`;
    await api.call("POST", "/v1/sessions", JSON.stringify({ id }));
    // Serialising is inside the time, as it is for Castore.
    return timeMs(async () => {
      for (const body of corpus.bodies(0, count, perRequest)) await api.append(id, body);
    });
  };
  const bare =
    (perRequest: number, check = (json: string): string => json) =>
    (): Promise<void> =>
      appendBare(runtime, `sess_${sessions++}`, corpus.slice(0, count), perRequest, check);
  const ms = await race(rounds, {
    castore: () => castore.append(`sess_${sessions++}`, corpus.slice(0, count)),
    1: ours(1),
    20: ours(20),
    100: ours(100),
    "bare 1": bare(1),
    "bare 20": bare(20),
    "bare 100": bare(100),
    "checked 1": bare(1, parsedAndScanned),
    "checked 20": bare(20, parsedAndScanned),
    "checked 100": bare(100, parsedAndScanned),
  });
  return batchSizes.map((size) => ({
    measure: `Append, ${size} a request, against Castore`,
    value: ms.castore / ms[size],
    unit: "×",
    mark: { atLeast: appendMarks[size] },
    detail: `${perSecond(count, ms[size])}; Castore ${perSecond(count, ms.castore)}; storage alone ${rounded(ms.castore / ms[`bare ${size}`])}×, and ${rounded(ms.castore / ms[`checked ${size}`])}× with one parse and redaction`,
  }));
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
  return figures;
}

async function reads(rig: Rig, castore: Castore, { corpus, scale }: Settings): Promise<Figure[]> {
  const count = Math.ceil(10_000 * scale);
  await rig.fill(corpus, "archived", { to: count, perRequest: 20 });
  rig.advanceClock(31 * dayMs);
  await rig.runJob("lifecycle");
  await rig.fill(corpus, "active", { to: count, perRequest: 20 });
  await castore.append("read", corpus.slice(0, count));

  const { api, runtime } = rig.coldFunction();
  const bare = (id: string) => async (): Promise<void> => {
    for await (const _ of runtime.log.records(await runtime.log.open(id)));
  };
  const handled = (id: string) => async (): Promise<void> => {
    for await (const _ of api.pages(id));
  };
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
    active: handled("active"),
    archived: handled("archived"),
    "active bare": bare("active"),
    "archived bare": bare("archived"),
    "active parsed": parsed("active"),
    "archived parsed": parsed("archived"),
  });
  return (
    [
      ["active", 3],
      ["archived", 8],
    ] as const
  ).map(([id, atLeast]) => ({
    measure: `Read ${rounded(count)} events, ${id}, against Castore`,
    value: ms.castore / ms[id],
    unit: "×",
    mark: { atLeast },
    detail: `${rounded(ms[id])} ms; Castore ${rounded(ms.castore)} ms; ${rounded(ms.castore / ms[`${id} parsed`])}× with the client's JSON.parse; storage alone ${rounded(ms.castore / ms[`${id} bare`])}×`,
  }));
}

const besideCastore =
  (measure: typeof appends): Section =>
  (settings) =>
    Rig.use(async (rig) => {
      const castore = await openCastore(rig.address.dynamodbUrl);
      return measure(rig, castore, settings).finally(castore.close);
    });

export const append = besideCastore(appends);
export const units = besideCastore(writes);
export const read = besideCastore(reads);
