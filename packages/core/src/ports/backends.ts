import type { CommitEraser, CommitStore } from "./commits.ts";
import type { Clock, Random, Signer, Telemetry } from "./effects.ts";
import type { ObjectStore } from "./objects.ts";
import type { RowStore } from "./rows.ts";
import type { TaskQueue } from "./tasks.ts";

export const bucketNames = ["data", "exports", "checkpoints"] as const;

export type BucketName = (typeof bucketNames)[number];

/** Everything outside the process. In the cloud, each function's role allows only the parts that it needs. */
export interface Backends {
  commits: CommitStore;
  commitEraser: CommitEraser;
  /** Derived from the log: what lists, statistics and the jobs' work indexes read. */
  catalog: RowStore;
  /** How long a commit usually takes to show in the catalog, where work cannot wait for that itself. */
  catalogLagSeconds?: number;
  /** Keys, holds, jobs and their cursors. */
  control: RowStore;
  /** Written by the seal function alone. */
  ledger: RowStore;
  /** Large commits, segments, the archive, snapshots and id chunks. Versioned. */
  data: ObjectStore;
  /** Files made for download, and the scheduled exports. */
  exports: ObjectStore;
  /** Signed checkpoints, under Object Lock. */
  checkpoints: ObjectStore;
  queue: TaskQueue;
  signer: Signer;
  clock: Clock;
  random: Random;
  telemetry: Telemetry;
}
