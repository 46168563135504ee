import { resumeScheduledExport } from "../../../packages/core/src/exports/scheduled.ts";
import { asCount, type JsonObject } from "../../../packages/core/src/json/value.ts";
import { type Archived, archiveIdle } from "../../../packages/core/src/lifecycle/archiving.ts";
import { Budget } from "../../../packages/core/src/lifecycle/budget.ts";
import { clean, type Doomed } from "../../../packages/core/src/lifecycle/clean.ts";
import { runLifecycle } from "../../../packages/core/src/lifecycle/lifecycle.ts";
import { limits } from "../../../packages/core/src/limits.ts";
import type { Runtime } from "../../../packages/core/src/runtime.ts";
import type { Work } from "./work.ts";

export function lifecycleWork(runtime: Runtime): Work {
  return {
    jobs: {
      async lifecycle(_input, { jobId, deadline, progress }) {
        // Only from the schedule: after this job's own reruns, the export's would meet Lambda's loop guard.
        if (jobId === undefined) await resumeScheduledExport(runtime);
        const run = await runLifecycle(runtime, deadline);
        return { result: { ...run, ...carried(run, progress) } };
      },
      async "lifecycle.archive"({ cutoff }, { deadline, progress }) {
        const run = await archiveIdle(runtime, Number(cutoff), new Budget(runtime.backends.clock, deadline));
        return { result: { ...run, ...carried(run, progress) } };
      },
      "lifecycle.clean": async ({ sessions }, context) => ({
        result: await clean(runtime, sessions as Doomed[], context),
      }),
    },
  };
}

/** A job's count spans its runs, and its list of failures must fit in its row. */
function carried({ archived, failed }: Archived, progress: JsonObject | undefined): JsonObject {
  return {
    archived: archived + asCount(progress?.archived),
    failed: failed.slice(0, limits.cleanSessionsMax),
  };
}
