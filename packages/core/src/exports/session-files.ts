import { newId } from "../base/ids.ts";
import { stringifyJson } from "../base/json/exact.ts";
import { costOfRuns, type RunsQuery } from "../cost/runs.ts";
import { stateAt } from "../derived/snapshots/state-at.ts";
import { auditSettings } from "../guard/audit-settings.ts";
import type { StoredFile } from "../jobs/job.ts";
import type { Commit } from "../ports/commits.ts";
import { buildContext, type ContextFormat } from "../render/context/context.ts";
import { type ExportFormatName, exportFormats } from "../render/formats.ts";
import { buildReport } from "../report/report.ts";
import type { Runtime } from "../runtime/runtime.ts";

/** A file that is made from a whole session, and so may be too large for a response or too slow for a request. */
export type FileRequest =
  | { kind: "export"; format: ExportFormatName }
  | { kind: "report" }
  | ({ kind: "cost"; seq: number } & RunsQuery)
  | { kind: "state"; seq: number }
  | { kind: "context"; seq: number; format: ContextFormat };

export interface SessionFile {
  filename: string;
  contentType: string;
  /** The content, which is produced as it is read. */
  body: AsyncIterable<Buffer>;
}

export function jsonFile(filename: string, make: () => Promise<unknown>): SessionFile {
  async function* body(): AsyncGenerator<Buffer> {
    yield Buffer.from(stringifyJson(await make()));
  }
  return { filename, contentType: "application/json", body: body() };
}

export function sessionFile(
  runtime: Pick<Runtime, "config" | "log" | "snapshots">,
  head: Commit,
  request: FileRequest,
): SessionFile {
  const { log, config } = runtime;
  const { sessionId } = head;
  const filename = `${sessionId}-${request.kind}.json`;
  switch (request.kind) {
    case "export": {
      const { extension, contentType, render } = exportFormats[request.format];
      return {
        filename: `${sessionId}.${extension}`,
        contentType,
        body: render(sessionId, log.marked(head)),
      };
    }
    case "report":
      return jsonFile(filename, () =>
        buildReport(sessionId, log.marked(head), auditSettings(config, head.access.project), config.prices),
      );
    case "cost":
      return jsonFile(filename, () =>
        costOfRuns(log.marked(head, { first: 1, last: request.seq }), request, config.prices),
      );
    case "state":
      return jsonFile(filename, async () => ({ sessionId, ...(await stateAt(runtime, head, request.seq)) }));
    case "context":
      return jsonFile(filename, () => buildContext(request.format, log.lineRecords(head, request.seq)));
  }
}

/** Where a session's downloads are in the exports bucket, for a purge or an erasure to remove. */
export const downloadsFolder = (sessionId: string): string => `sessions/${sessionId}/`;

export async function storeFile(
  { backends }: Pick<Runtime, "backends">,
  sessionId: string,
  file: SessionFile,
): Promise<StoredFile> {
  const key = `${downloadsFolder(sessionId)}${newId("file", backends.random)}`;
  await backends.exports.create(key, file.body);
  return { key, filename: file.filename, contentType: file.contentType };
}
