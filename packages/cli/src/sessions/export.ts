import { statSync } from "node:fs";
import { extname } from "node:path";
import { formatBytes, visible } from "@trajectory/core";
import type { ExportFormat } from "@trajectory/sdk";
import type { Command } from "commander";
import { writeFileAtomically } from "../atomic-file.ts";
import { connect } from "../connection.ts";
import { drained, printResult, warn } from "../terminal/output.ts";
import { type Progress, withProgress } from "../terminal/progress.ts";
import { choiceOption } from "../usage.ts";

const formatOfExtension: Record<string, ExportFormat> = {
  ".md": "markdown",
  ".json": "json",
  ".jsonl": "jsonl",
  ".csv": "csv",
};

export function addExportCommand(session: Command): void {
  const formats = Object.values(formatOfExtension);
  session
    .command("export")
    .description("export a session as a file")
    .argument("<session>")
    .addOption(choiceOption("--format <format>", "by default, what --output ends in, or json", formats))
    .option("-o, --output <file>", "write to this file instead of stdout, replacing one that is there")
    .action(async (id: string, options: { format?: ExportFormat; output?: string }, command: Command) => {
      const { output = "-" } = options;
      const format = options.format ?? formatOfExtension[extname(output).toLowerCase()] ?? "json";
      const handle = connect(command).session(id);
      if (output === "-") return toStdout(handle.export(format));

      // Ctrl-C becomes an error instead of killing the process, so that the half-written file is removed.
      const interrupt = new AbortController();
      process.once("SIGINT", () => interrupt.abort(new Error("Interrupted. Nothing was written.")));
      const chunks = handle.export(format, { signal: interrupt.signal });
      let bytes = 0;
      async function* counted(progress: Progress): AsyncGenerator<Uint8Array> {
        for await (const chunk of chunks) {
          bytes += chunk.length;
          progress.update(bytes);
          yield chunk;
        }
      }
      const save = (progress: Progress): Promise<void> => writeFileAtomically(output, counted(progress));
      const replaces = statSync(output, { throwIfNoEntry: false })?.isFile();
      await withProgress(`Exporting ${id}`, save, { format: formatBytes });
      if (replaces) warn(`Replaced the file that was at ${output}.`);
      const result = { sessionId: id, format, output, bytes };
      printResult(command, result, () => `Exported ${id} to ${output} (${formatBytes(bytes)}).`);
    });
}

/** A pipe gets the exact bytes, which a `jsonl` export needs in order to hash to its head. */
async function toStdout(chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const decoder = new TextDecoder();
  // A chunk may end between the CR and the LF of a line break, and `visible` would spell out a lone CR.
  const forTerminal = (chunk: Uint8Array): string =>
    visible(decoder.decode(chunk, { stream: true }).replace(/\r$/, ""));
  for await (const chunk of chunks) {
    process.stdout.write(process.stdout.isTTY ? forTerminal(chunk) : chunk);
    await drained();
  }
}
