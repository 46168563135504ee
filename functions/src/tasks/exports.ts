import type { StageName } from "@trajectory/core/exports";
import { ExportStages, runScheduledExport } from "@trajectory/core/exports";
import type { Runtime } from "@trajectory/core/runtime";
import type { Work } from "./work.ts";

export function exportWork(runtime: Runtime): Work {
  const stages = new ExportStages(runtime);
  return {
    jobs: { export: async (_input, context) => ({ result: await runScheduledExport(runtime, context) }) },
    tasks: {
      "export.advance": ({ id }, delivery) => stages.advance(String(id), delivery),
      "export.step": ({ id, stage, step }, delivery) =>
        stages.step(String(id), stage as StageName, Number(step), delivery),
    },
  };
}
