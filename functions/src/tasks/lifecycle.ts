import { asCount, type JsonObject, limits } from "@trajectory/core";
import { resumeScheduledExport } from "@trajectory/core/exports";
import { Budget } from "@trajectory/core/jobs";
import {
  type Archived,
  archiveIdle,
  clean,
  type PurgeTarget,
  runLifecycle,
} from "@trajectory/core/lifecycle";
import type { Runtime } from "@trajectory/core/runtime";
import type { Work } from "./work.ts";

export function lifecycleWork(runtime: Runtime): Work {
  return {
    jobs: {
      async lifecycle(_input, { jobId, deadline, progress }) {
        // A stalled export is resumed only from the schedule. Started from one of this job's reruns, it would extend
        // a chain of invocations that Lambda stops at about 16.
        if (jobId === undefined) await resumeScheduledExport(runtime);
        const run = await runLifecycle(runtime, deadline);
        return { result: { ...run, ...acrossRuns(run, progress) } };
      },
      async "lifecycle.archive"({ cutoff }, { deadline, progress }) {
        const run = await archiveIdle(runtime, Number(cutoff), new Budget(runtime.backends.clock, deadline));
        return { result: { ...run, ...acrossRuns(run, progress) } };
      },
      "lifecycle.clean": async ({ sessions }, context) => ({
        result: await clean(runtime, sessions as PurgeTarget[], context),
      }),
    },
  };
}

/** A job's count spans its runs, and its list of failures must fit in its row. */
function acrossRuns({ archived, failed }: Archived, progress: JsonObject | undefined): JsonObject {
  return {
    archived: archived + asCount(progress?.archived),
    failed: failed.slice(0, limits.cleanSessionsMax),
  };
}
