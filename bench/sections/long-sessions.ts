import { dayMs } from "@trajectory/core";
import type { Corpus } from "../corpus.ts";
import { type Figure, race, rounded, type Section, timeMs } from "../figures.ts";
import { type IsolatedWork, runIsolated } from "../isolated.ts";
import { Rig } from "../rig.ts";

const shortEvents = 1000;
const batch = 20;

function comparison(
  measure: string,
  longEvents: number,
  ms: { short: number; long: number },
  atMost: number,
): Figure {
  const detail = `${rounded(ms.long)} ms against ${rounded(ms.short)} ms`;
  return {
    measure: `${measure}, at ${rounded(longEvents)} events against 1,000`,
    value: ms.long / ms.short,
    unit: "×",
    mark: { atMost },
    detail,
  };
}

/** Appends to both sessions the same content, 20 events at a time, under ids that neither has. */
function appender(corpus: Corpus, from: number): (id: string) => string {
  const next = new Map<string, number>();
  return (id) => {
    const position = next.get(id) ?? from;
    next.set(id, position + batch);
    return JSON.stringify({ events: corpus.slice(position, batch) });
  };
}

/** A session of 100,000 events, written 20 at a time: a cold append, state at the head, and a fork. */
export const hundredThousand: Section = ({ corpus, scale }) =>
  Rig.use(async (rig) => {
    const events = Math.ceil(100_000 * scale);
    await rig.fill(corpus, "long", { to: events, perRequest: batch });
    await rig.fill(corpus, "short", { from: events - shortEvents, to: events, perRequest: batch });

    const stateOf = (id: string) => (): Promise<number> => {
      const { api } = rig.coldFunction();
      return timeMs(() => api.call("GET", `/v1/sessions/${id}/state`));
    };
    const state = await race(31, { short: stateOf("short"), long: stateOf("long") });
    const fork = await runIsolated(rig, "fork", { afterEvent: corpus.at(events - 1).id });

    const nextBody = appender(corpus, events);
    const coldAppend = (id: string) => async (): Promise<number> => {
      const [{ api, runtime }, body] = [rig.coldFunction(), nextBody(id)];
      const ms = await timeMs(() => api.append(id, body));
      await runtime.projector.project(id);
      return ms;
    };
    return [
      comparison(
        "A cold function's first append",
        events,
        await race(21, { short: coldAppend("short"), long: coldAppend("long") }),
        5,
      ),
      comparison("State at the head", events, state, 2),
      {
        measure: `Fork of ${rounded(events)} events, time`,
        value: fork.ms / 1000,
        unit: " s",
        mark: { atMost: 5 },
      },
      {
        measure: `Fork of ${rounded(events)} events, peak memory`,
        value: fork.peakMegabytes,
        unit: " MB",
        mark: { atMost: 256 },
      },
    ];
  });

/** A session that ends at the limit of 1,000,000 events: a warm append, the last page, and archiving. */
export const million: Section = ({ corpus, scale }) =>
  Rig.use(async (rig) => {
    const rounds = 100;
    const warmUps = 25;
    const events = Math.ceil(1_000_000 * scale);
    const start = events - 1 - (warmUps + rounds + 1) * batch;
    await rig.fill(corpus, "long", { to: start, perRequest: 1000 });
    await rig.fill(corpus, "short", { from: start - shortEvents, to: start, perRequest: 1000 });

    const { api, runtime } = rig.coldFunction();
    const nextBody = appender(corpus, start);
    const appendTo = (id: string) => (): Promise<number> => {
      const body = nextBody(id);
      return timeMs(() => api.append(id, body));
    };
    await race(warmUps - 1, { short: appendTo("short"), long: appendTo("long") });
    const append = await race(rounds, { short: appendTo("short"), long: appendTo("long") });
    const lastPage = (id: string) => (): Promise<string> =>
      api.call("GET", `/v1/sessions/${id}/events?order=desc`);
    const page = await race(rounds, { short: lastPage("short"), long: lastPage("long") });

    await runtime.projector.project("long");
    rig.advanceClock(31 * dayMs);
    const archiving = await runIsolated(rig, "lifecycle");
    if ((await runtime.catalog.get("long"))?.archivedSeq !== events)
      throw new Error("The session was not archived.");
    const detail = `${rounded(archiving.ms / 1000)} s to archive, read back and trim`;
    return [
      comparison("Warm append", events, append, 1.2),
      comparison("Reading the last page", events, page, 1.2),
      {
        measure: `Archiving ${rounded(events)} events, peak memory`,
        value: archiving.peakMegabytes,
        unit: " MB",
        mark: { atMost: 256 },
        detail,
      },
    ];
  });

/** The corpus, once. */
export const archiveSize: Section = ({ corpus }) =>
  Rig.use(async (rig) => {
    await rig.fill(corpus, "sess_0123456789abcdef01234567", { to: corpus.length, perRequest: batch });
    rig.advanceClock(31 * dayMs);
    await rig.runJob("lifecycle");
    const sent = corpus
      .slice(0, corpus.length)
      .reduce((sum, event) => sum + Buffer.byteLength(JSON.stringify(event)) + 1, 0);
    let stored = Number.NaN;
    for await (const { size } of rig.backends.data.list(".dsh/archive/")) stored = size;
    return [
      {
        measure: "The archive, as a fraction of the events' size",
        value: stored / sent,
        unit: "",
        mark: { atMost: 0.25 },
        detail: `${stored} of ${sent} bytes`,
      },
    ];
  });

export const longSessionWork: Record<string, IsolatedWork> = {
  async fork(rig, { afterEvent }) {
    const { api, worker } = rig.coldFunction();
    await api.call("POST", "/v1/sessions/long/fork", JSON.stringify({ afterEvent }));
    await rig.runTasks(worker);
  },
  lifecycle: (rig) => rig.runJob("lifecycle"),
};
