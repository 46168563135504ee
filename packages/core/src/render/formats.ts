import { joinRecords, type MarkedRecord, markedJson } from "../events/record.ts";
import { csvRows, csvStart } from "./csv.ts";
import { eventCells, eventColumns } from "./event-table.ts";
import { Transcript } from "./transcript.ts";

export const exportFormatNames = ["json", "jsonl", "markdown", "csv"] as const;
export type ExportFormatName = (typeof exportFormatNames)[number];

export interface ExportFormat {
  contentType: string;
  extension: string;
  /** The file's content, produced a block of records at a time. */
  render(sessionId: string, blocks: AsyncIterable<MarkedRecord[]>): AsyncIterable<Buffer>;
}

const firstSeparator = Buffer.from("\n");
const laterSeparator = Buffer.from(",\n");

export const exportFormats: Record<ExportFormatName, ExportFormat> = {
  json: {
    contentType: "application/json",
    extension: "json",
    async *render(_sessionId, blocks) {
      yield Buffer.from("[");
      let count = 0;
      for await (const block of blocks) {
        yield Buffer.concat(
          block.flatMap((marked) => [count++ === 0 ? firstSeparator : laterSeparator, markedJson(marked)]),
        );
      }
      yield Buffer.from("\n]\n");
    },
  },
  jsonl: {
    contentType: "application/x-ndjson",
    extension: "jsonl",
    async *render(_sessionId, blocks) {
      for await (const block of blocks) yield joinRecords(block.map(({ record }) => record));
    },
  },
  markdown: {
    contentType: "text/markdown; charset=utf-8",
    extension: "md",
    async *render(sessionId, blocks) {
      yield Buffer.from(Transcript.title(sessionId));
      const transcript = new Transcript();
      for await (const block of blocks) {
        yield Buffer.from(block.map((marked) => transcript.step(marked)).join(""));
      }
    },
  },
  csv: {
    contentType: "text/csv; charset=utf-8",
    extension: "csv",
    async *render(_sessionId, blocks) {
      yield Buffer.from(csvStart(eventColumns));
      for await (const block of blocks) yield Buffer.from(csvRows(block.map(eventCells)));
    },
  },
};
