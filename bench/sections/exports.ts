import type { AuditFormat } from "@trajectory/core/exports";
import { ExportRegistry } from "@trajectory/core/exports";
import { type Figure, rounded, type Section } from "../figures.ts";
import { type Cost, type IsolatedWork, runIsolated } from "../isolated.ts";
import { Rig } from "../rig.ts";

const eventsPerSession = 500;

/** One worker does every step of an export, one after another, for a team of this many sessions and for a tenth. */
const exportsOf =
  (formats: AuditFormat[], teamSessions: number): Section =>
  (settings) =>
    Rig.use(async (rig) => {
      const sessions = Math.ceil((teamSessions / 10) * settings.scale) * 10;
      const exportAt = async (from: number, to: number): Promise<Cost[]> => {
        await rig.fillTeam(settings.corpus, { from, to, events: eventsPerSession - 1 });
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

export const exportWork: Record<string, IsolatedWork> = {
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
