import {
  type ApprovalRow,
  approvalRowSchema,
  type CallRow,
  callRowSchema,
  type FileRow,
  fileRowSchema,
} from "../report/rows.ts";
import type { Judgement } from "../session/rules.ts";
import type { Cell } from "./csv.ts";

/** What every table says of a row's session. */
export interface SessionAccess {
  project: string;
  owner: string;
}

export interface Table<Row> {
  columns: readonly string[];
  cells(row: Row, access: SessionAccess): Cell[];
}

export const isoTime = (ms: number | null | undefined): string | null =>
  typeof ms === "number" ? new Date(ms).toISOString() : null;

/** A report's rows as they are, with the session's project and owner, and times that a person can read. */
function tableOf<Row extends { session_id: string; timestamp: number }>(
  fields: (keyof Row & string)[],
): Table<Row> {
  const rest = fields.filter((name) => name !== "session_id");
  return {
    columns: ["session_id", "project", "owner", "time", ...rest],
    cells: (row, { project, owner }) => [
      row.session_id,
      project,
      owner,
      isoTime(row.timestamp),
      ...rest.map((name) =>
        name === "requested_at" ? isoTime(row[name] as number | null) : (row[name] as Cell),
      ),
    ],
  };
}

export const approvalTable = tableOf<ApprovalRow>(approvalRowSchema.keyof().options);
export const callTable = tableOf<CallRow>(callRowSchema.omit({ paths: true }).keyof().options);
export const fileTable = tableOf<FileRow>(fileRowSchema.keyof().options);

/** A call that runs commands. It shares its place and its approval with the files table. */
export const commandTable = tableOf<CallRow & { command: string; outcome: Judgement["status"] }>(
  fileRowSchema
    .keyof()
    .options.flatMap((name) => (name === "path" ? "command" : name === "effect" ? "outcome" : name)),
);
