import { commitToItem } from "@trajectory/aws";
import { dayMs, hourMs } from "@trajectory/core";
import { finishErasures } from "@trajectory/core/erasure";
import { LogRecord } from "@trajectory/core/events";
import { Budget } from "@trajectory/core/jobs";
import { encodeInline, encodePack, extendChain } from "@trajectory/core/log";
import type { Backends } from "@trajectory/core/ports";
import type { Corpus } from "../corpus.ts";
import { itemBytes, writeUnits } from "../cost/units.ts";
import { type Figure, rounded, type Section } from "../figures.ts";
import { decoded } from "../gateway.ts";
import { type Cost, type IsolatedWork, runIsolated } from "../isolated.ts";
import { Rig } from "../rig.ts";

const seconds = ({ ms }: Pick<Cost, "ms">): string => `${rounded(ms / 1000)} s`;

const megabytes = ({ peakMegabytes }: Cost): string => `${rounded(peakMegabytes)} MB`;

/** Erasing one event of an archived session at the limit of 1,000,000, and what erasure costs those who never use it. */
export const erasure: Section = ({ corpus, scale }) =>
  Rig.use(async (rig) => {
    const events = Math.ceil(1_000_000 * scale) - 1;
    await rig.fill(corpus, "long", { to: events, perRequest: 1000 });
    rig.advanceClock(31 * dayMs);
    await rig.runJob("seal");
    await rig.runJob("lifecycle");
    const position = Math.floor(events / 3);
    const rewriting = await runIsolated(rig, "rewriteSegment", { seq: position + 2 });
    const request = await runIsolated(rig, "erase", { eventId: corpus.at(position).id });
    const rebuild = await runIsolated(rig, "project");
    rig.advanceClock(1.1 * hourMs);
    const removal = await runIsolated(rig, "removeCopies");
    const steps = [request, rebuild, removal];
    const total = { ms: steps.reduce((sum, { ms }) => sum + ms, 0) };
    const measure = `Erasing one event of ${rounded(events + 1)}`;
    return [
      {
        measure: `${measure}, against rewriting its segment`,
        value: total.ms / rewriting.ms,
        unit: "×",
        mark: { atMost: 1 },
        detail: `${seconds(request)} for the request, ${seconds(removal)} to remove the stored copy and ${seconds(rebuild)} to derive the session again, against ${seconds(rewriting)}`,
      },
      {
        measure: `${measure}, peak memory`,
        value: Math.max(...steps.map(({ peakMegabytes }) => peakMegabytes)),
        unit: " MB",
        mark: { atMost: 256 },
        detail: `${megabytes(request)} for the request, ${megabytes(removal)} to remove and ${megabytes(rebuild)} to derive, against ${megabytes(rewriting)} to rewrite`,
      },
      await callsForPage(rig, corpus),
      await saltUnits(rig, corpus, 1, Math.ceil(5000 * scale)),
      await saltUnits(rig, corpus, 20, Math.ceil(20_000 * scale)),
    ];
  });

/** Release 0.1.0 makes two: one for the head, and one for the commits before it. */
async function callsForPage(rig: Rig, corpus: Corpus): Promise<Figure> {
  await rig.fill(corpus, "plain", { to: 100, perRequest: 5 });
  let calls = 0;
  const counted = <Store extends object>(store: Store): Store =>
    new Proxy(store, {
      get(target, method) {
        calls++;
        return Reflect.get(target, method);
      },
    });
  const wrap = (backends: Backends): Backends => ({
    ...backends,
    commits: counted(backends.commits),
    catalog: counted(backends.catalog),
    data: counted(backends.data),
  });
  await rig.coldFunction({ wrap }).api.call("GET", "/v1/sessions/plain/events");
  return {
    measure: "Storage calls for a page of a session with no erasure",
    value: calls,
    unit: "",
    mark: { atMost: 2 },
  };
}

/** The commits as they were stored, against the same commits without their salts. */
async function saltUnits(rig: Rig, corpus: Corpus, perRequest: number, events: number): Promise<Figure> {
  const sessionId = `salted-${perRequest}`;
  await rig.fill(corpus, sessionId, { to: events, perRequest });
  const { log } = rig.coldFunction().runtime;
  const head = await log.open(sessionId);
  const bytesOf = (records: LogRecord[]): number =>
    itemBytes(commitToItem({ ...head, body: { kind: "inline", bytes: encodeInline(records) } }));
  let [units, bytes] = [0, 0];
  for await (const records of log.records(head)) {
    const bare = records.map(
      ({ seq, text }) => new LogRecord(seq, Buffer.from(text.replace(/"salt":"[^"]+",/, ""))),
    );
    const [salted, unsalted] = [bytesOf(records), bytesOf(bare)];
    units += writeUnits(salted) - writeUnits(unsalted);
    bytes += salted - unsalted;
  }
  return {
    measure: `Write units that the salt adds to an event, at ${perRequest} a request`,
    value: units / events,
    unit: "",
    mark: { atMost: 0.03 },
    detail: `${rounded(bytes / events)} bytes an event`,
  };
}

export const erasureWork: Record<string, IsolatedWork> = {
  /** Copies the segment that holds `seq`, and reads the copy back. */
  async rewriteSegment(rig, { seq }) {
    const { log, segments, packs, backends } = rig.coldFunction().runtime;
    const head = await log.open("long");
    const segment = (await segments.list("long")).find(({ last }) => last >= Number(seq));
    if (!segment) throw new Error("The session was not archived.");
    const [previousHash, hash] = [
      await log.hashAt(head, segment.first - 1),
      await log.hashAt(head, segment.last),
    ];
    const key = "copy.jsonl.gz";
    await backends.data.create(
      key,
      encodePack({ ...segment, previousHash, hash, records: log.records(head, segment), level: 6 }),
    );
    let reached = previousHash;
    for await (const { size } of backends.data.list(key)) {
      const pack = await packs.open({ ...segment, key, size });
      for await (const { records } of pack ? packs.blocks(pack, segment, false) : [])
        reached = extendChain(reached, records);
    }
    if (reached !== hash) throw new Error("The copy differs.");
  },
  erase(rig, { eventId }) {
    const body = { sessions: [{ sessionId: "long", eventIds: [eventId] }], reason: "The benchmark" };
    return rig.coldFunction().api.call("POST", "/v1/erasures", JSON.stringify(body));
  },
  project: (rig) => rig.coldFunction().runtime.projector.project("long"),
  async removeCopies(rig) {
    const { runtime, api } = rig.coldFunction();
    await finishErasures(runtime, new Budget(rig.backends.clock, rig.deadline()));
    if (!decoded(await api.call("GET", "/v1/erasures")).includes('"state":"removed"'))
      throw new Error("Copies are left.");
  },
};
