import type { AuditFormat } from "@trajectory/core/exports";
import { ExportRegistry } from "@trajectory/core/exports";
import { Meter } from "../cost/meter.ts";
import { type Figure, race, rounded, type Section, type Settings, timeMs } from "../figures.ts";
import { type Cost, type IsolatedWork, runIsolated } from "../isolated.ts";
import { Rig } from "../rig.ts";

const eventsPerSession = 500;

async function fillTeam(
  rig: Rig,
  { corpus }: Settings,
  from: number,
  to: number,
  events: number,
): Promise<void> {
  const { api, runtime } = rig.coldFunction();
  const bodies = [...corpus.bodies(0, events, 100)];
  for (let session = from; session < to; session++) {
    for (const body of bodies) await api.append(`s${session}`, body);
    await runtime.projector.project(`s${session}`);
  }
}

/** One worker does every step of an export, one after another, for a team of this many sessions and for a tenth. */
const exportsOf =
  (formats: AuditFormat[], teamSessions: number): Section =>
  (settings) =>
    Rig.use(async (rig) => {
      const sessions = Math.ceil((teamSessions / 10) * settings.scale) * 10;
      const exportAt = async (from: number, to: number): Promise<Cost[]> => {
        await fillTeam(rig, settings, from, to, eventsPerSession - 1);
        // Sealing is the seal function's work, which a bundle would otherwise wait for.
        if (formats.includes("bundle")) await rig.runJob("seal");
        const costs: Cost[] = [];
        for (const format of formats)
          costs.push(await runIsolated(rig, "export", { format, events: to * eventsPerSession }));
        return costs;
      };
      const tenths = await exportAt(0, sessions / 10);
      const wholes = await exportAt(sessions / 10, sessions);
      return formats.flatMap((format, position) =>
        exportFigures(
          format,
          sessions * eventsPerSession,
          tenths[position] as Cost,
          wholes[position] as Cost,
        ),
      );
    });

/** csv does all the work of json and markdown, and more. */
export const teamExport = exportsOf(["csv"], 2000);
export const otherExports = exportsOf(["json", "markdown", "bundle"], 400);

function exportFigures(format: AuditFormat, events: number, tenth: Cost, whole: Cost): Figure[] {
  const label = `Exporting ${rounded(events)} events as ${format}`;
  return [
    {
      measure: `${label}, one worker`,
      value: (events * 1000) / whole.ms,
      unit: " events/s",
      detail: `${rounded(events / eventsPerSession)} sessions`,
    },
    {
      measure: `${label}, peak memory`,
      value: whole.peakMegabytes,
      unit: " MB",
      mark: { atMost: 256 },
      detail: `${rounded(tenth.peakMegabytes)} MB for a tenth of them`,
    },
    {
      measure: `${label}, time against a tenth's`,
      value: whole.ms / tenth.ms,
      unit: "×",
      mark: { atMost: 12 },
    },
  ];
}

/** The storage calls of a seal in which ten sessions changed, among few sessions and among many. */
export const sealCalls: Section = (settings) =>
  Rig.use(async (rig) => {
    const [few, many] = [20, 20 + Math.ceil(980 * settings.scale)];
    const callsAmong = async (from: number, to: number): Promise<number> => {
      await fillTeam(rig, settings, from, to, 1);
      await rig.runJob("seal");
      for (let session = 0; session < 10; session++)
        await rig.fill(settings.corpus, `s${session}`, { from: to, to: to + 1, perRequest: 1 });
      const meter = new Meter();
      await rig.runJob("seal", rig.coldFunction({ wrap: meter.wrap }));
      return meter.usage.dynamodbCalls + meter.usage.s3Gets + meter.usage.s3Puts;
    };
    const calls = [await callsAmong(0, few), await callsAmong(few, many)] as const;
    const measure = `Calls to seal 10 sessions among ${rounded(many)}, against among ${few}`;
    return [
      {
        measure,
        value: calls[1] / calls[0],
        unit: "×",
        mark: { atMost: 1.1 },
        detail: `${calls[1]} against ${calls[0]}`,
      },
    ];
  });

export const redaction: Section = ({ corpus, scale }) =>
  Rig.use(async (rig) => {
    const bodies = [...corpus.bodies(0, 500, 20)];
    let sessions = 0;
    const appending = (enabled: boolean): (() => Promise<number>) => {
      const { api } = rig.coldFunction({ config: { redaction: { enabled } } });
      return async () => {
        const id = `s${sessions++}`;
        await api.call("POST", "/v1/sessions", JSON.stringify({ id }));
        return timeMs(async () => {
          for (const body of bodies) await api.append(id, body);
        });
      };
    };
    const ms = await race(Math.ceil(41 * scale), { on: appending(true), off: appending(false) });
    return [
      {
        measure: "What redaction adds to an append of 20 events",
        value: (ms.on / ms.off - 1) * 100,
        unit: "%",
        mark: { atMost: 15 },
      },
    ];
  });

export const teamWork: Record<string, IsolatedWork> = {
  async export(rig, { format, events }) {
    const { runtime, worker } = rig.coldFunction();
    const registry = new ExportRegistry(runtime);
    const { id } = await registry.start(
      format as AuditFormat,
      { from: null, to: null, by: "event" },
      "local",
    );
    await rig.runTasks(worker);
    // A bundle also holds the few events of the trail.
    const surplus = ((await registry.get(id))?.counts?.events ?? 0) - Number(events);
    if (surplus < 0 || surplus > (format === "bundle" ? 20 : 0)) throw new Error("The export is not whole.");
  },
};
