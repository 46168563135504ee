import type { JsonObject } from "../base/json/value.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { ExportFile, TeamExport } from "./export.ts";
import type { Workspace } from "./workspace.ts";

export type ExportRuntime = Pick<
  Runtime,
  "snapshots" | "backends" | "catalog" | "config" | "jobs" | "log" | "trail"
>;

/** One attempt at one of an export's tasks. */
export interface Attempt {
  runtime: ExportRuntime;
  started: TeamExport;
  workspace: Workspace;
  deadline: number;
}

/** The result of a step of the writing stage. */
export interface Written {
  files: ExportFile[];
  /** The `idHash` of each session that has content in the export. */
  holds?: number[];
  counts?: Record<string, number>;
  /** Further members of the manifest. */
  manifest?: JsonObject;
}

/**
 * How one format is made: shards are read in parallel, then files are written in parallel. The inputs and results
 * of steps are stored as JSON, and any step may run twice.
 */
export interface TeamExportFormat<Shard = unknown, Read = unknown, Job = unknown> {
  /** Its files are of use only together, so they are also stored as one zip. */
  isAlsoZipped?: boolean;
  planShards(attempt: Attempt): AsyncIterable<Shard>;
  read(attempt: Attempt, shard: Shard): Promise<Read>;
  /** Plans the writing stage, with at least one job. `results` come in the order of the shards. */
  planFiles(attempt: Attempt, results: AsyncIterable<Read>): Promise<Job[]>;
  write(attempt: Attempt, job: Job): Promise<Written>;
}
