import { setFlagsFromString } from "node:v8";
import { formatBytes, formatCount, TrajectoryError } from "@trajectory/core";
import { listInputs } from "@trajectory/importers";
import type { Placement } from "@trajectory/sdk/internal";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { print, printJson, wantsJson, warn } from "../terminal/output.ts";
import { startProgress } from "../terminal/progress.ts";
import { type Imported, importFiles } from "./import.ts";
import { keepHeapSmall } from "./memory.ts";

export async function runImport(
  paths: string[],
  options: Placement & { session?: string },
  command: Command,
): Promise<void> {
  // Nearly all that an import allocates is garbage at once, and V8 would let it pile up to four times the rest.
  setFlagsFromString("--heap-growing-percent=20");
  keepHeapSmall();
  const destination = { client: connect(command), project: options.project, owner: options.owner };
  const files = await listInputs(paths);
  if (files.length === 0) {
    const message = `There are no logs in ${paths.join(", ")}. Import looks for .jsonl, .ndjson, .json, .zip and events.log; name any other file itself.`;
    throw new TrajectoryError("not_found", "no_logs", message);
  }
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  const progress = startProgress("Importing", { total, format: formatBytes });
  const outcomes: Imported[] = [];
  try {
    for await (const outcome of importFiles(files, destination, {
      session: options.session,
      onRead: progress.advance,
    })) {
      outcomes.push(outcome);
      printProblems(outcome);
      if (!wantsJson(command) && outcome.sessionId) print(summaryOf(outcome));
    }
  } finally {
    progress.stop();
    if (wantsJson(command)) printJson(outcomes);
  }
  if (outcomes.some(({ damaged, error }) => damaged > 0 || error)) process.exitCode = 1;
}

function summaryOf({ file, sessionId, added, duplicates, damaged }: Imported): string {
  const counts = [
    `${formatCount(added)} added`,
    ...(duplicates > 0 ? [`${formatCount(duplicates)} already there`] : []),
    ...(damaged > 0 ? [`${formatCount(damaged)} damaged`] : []),
  ];
  return `${file} → ${sessionId}: ${counts.join(", ")}`;
}

function printProblems({ file, damaged, problems = [], error, skipped }: Imported): void {
  for (const { line, message } of problems) warn(`${file}: line ${line} ${message}`);
  if (damaged > problems.length) warn(`${file}: and ${formatCount(damaged - problems.length)} more`);
  if (error) warn(`error: ${file}: ${error}`);
  if (skipped) warn(`skipped: ${file}: ${skipped}`);
}
