import type { ErrorKind } from "../base/errors.ts";
import type { EventType } from "../events/event.ts";
import { inPeriod, type Period } from "../events/period.ts";
import type { LogRecord } from "../events/record.ts";
import { searchFor } from "../events/search.ts";
import type { ManifestFile } from "../proof/manifest.ts";

export const auditFormats = ["csv", "json", "markdown", "bundle"] as const;

export type AuditFormat = (typeof auditFormats)[number];

export interface ExportFilter extends Period {
  /** Whether the period applies to an event's own timestamp, or to the time when the server received it. */
  by: "event" | "received";
  project?: string;
  actor?: string;
  type?: EventType[];
  q?: string;
}

/** Tests whether one of a session's own records belongs in the export. The caller checks the session's project. */
export function matcherFor(filter: ExportFilter): (record: LogRecord) => boolean {
  const { by, actor, type, q } = filter;
  const holdsText = q ? searchFor(q) : undefined;
  return (record) =>
    inPeriod(filter, by === "received" ? record.header.receivedAt : record.header.timestamp) &&
    (!type || type.includes(record.header.type)) &&
    (!holdsText || holdsText(record)) &&
    (actor === undefined || record.event.actor === actor);
}

/** In `reading`, each worker reads one shard of the log. In `writing`, each worker puts one file together. */
export type StageName = "reading" | "writing";

export interface Stage {
  name: StageName;
  /** The folder that holds this stage's steps. Two planners may race, and only the winner's token is recorded. */
  token: string;
  total: number;
  /** A bit for each step that is done, in hex. */
  done: string;
}

/** A team export, as its row in the control table has it. */
export interface TeamExport {
  id: string;
  format: AuditFormat;
  filter: ExportFilter;
  actor: string;
  status: "queued" | "running" | "succeeded" | "failed";
  createdAt: number;
  updatedAt: number;
  expiresAt: number;
  stages: Partial<Record<StageName, Stage>>;
  counts?: Record<string, number>;
  failure?: { kind: ErrorKind; code: string; message: string };
}

/** A file of the download, and the object that holds it. */
export interface ExportFile extends ManifestFile {
  key: string;
}

export const isDone = ({ done }: Stage, step: number): boolean =>
  ((BigInt(`0x${done}`) >> BigInt(step)) & 1n) === 1n;

export const withDone = (stage: Stage, step: number): Stage => ({
  ...stage,
  done: (BigInt(`0x${stage.done}`) | (1n << BigInt(step))).toString(16),
});

export const doneCount = ({ done }: Stage): number =>
  BigInt(`0x${done}`).toString(2).replaceAll("0", "").length;

export const isOver = ({ status }: TeamExport): boolean => status === "succeeded" || status === "failed";
