import type { StageName } from "../../../packages/core/src/exports/export.ts";
import { runScheduledExport } from "../../../packages/core/src/exports/scheduled.ts";
import { ExportStages } from "../../../packages/core/src/exports/stages.ts";
import type { Runtime } from "../../../packages/core/src/runtime.ts";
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
