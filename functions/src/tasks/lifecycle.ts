import { asCount, type JsonObject, limits } from "@trajectory/core";
import { finishErasures } from "@trajectory/core/erasure";
import { resumeScheduledExport } from "@trajectory/core/exports";
import { Budget } from "@trajectory/core/jobs";
import {
  type Archived,
  archiveIdle,
  archiveSession,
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
        // Erasures go first, because they are promised within a stated time.
        const erasures = await finishErasures(
          runtime,
          new Budget(runtime.backends.clock, deadline).portion(1 / 2),
        );
        const rest = await runLifecycle(runtime, deadline);
        const failed = [...erasures.failed, ...rest.failed];
        const run = { ...rest, failed, complete: rest.complete && erasures.complete };
        return { result: { ...run, ...acrossRuns(run, progress) } };
      },
      async "lifecycle.archive"({ cutoff }, { deadline, progress }) {
        const run = await archiveIdle(runtime, Number(cutoff), new Budget(runtime.backends.clock, deadline));
        return { result: { ...run, ...acrossRuns(run, progress) } };
      },
      "lifecycle.archive-session": async ({ sessionId }, { deadline }) => ({
        result: {
          ...(await archiveSession(runtime, String(sessionId), new Budget(runtime.backends.clock, deadline))),
        },
      }),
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
