import type { JsonObject } from "../base/json/value.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { ExportFile, TeamExport } from "./export.ts";
import type { Workspace } from "./workspace.ts";

/** What a task has to work with. */
export interface Attempt {
  runtime: Runtime;
  started: TeamExport;
  workspace: Workspace;
  deadline: number;
}

/** What a step of the second stage leaves. */
export interface Written {
  files: ExportFile[];
  holds?: number[];
  counts?: Record<string, number>;
  /** Further members of the manifest. */
  manifest?: JsonObject;
}

/** How one format is made. Steps' inputs and results are stored as JSON, and any step may run twice. */
export interface Recipe<Part = unknown, Read = unknown, Job = unknown> {
  planParts(attempt: Attempt): AsyncIterable<Part>;
  read(attempt: Attempt, part: Part): Promise<Read>;
  /** `results` come in the order of the parts. It must name at least one job. */
  planFiles(attempt: Attempt, results: AsyncIterable<Read>): Promise<Job[]>;
  write(attempt: Attempt, job: Job): Promise<Written>;
}
