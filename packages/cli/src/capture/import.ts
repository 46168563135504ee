import { asObject, messageOf, TrajectoryError } from "@trajectory/core";
import type { Damage } from "@trajectory/importers";
import { type InputFile, type Source, Sources } from "@trajectory/importers";
import { Delivery, type Destination, stopsEverything } from "./delivery.ts";

/** How many problems are listed for one file. All of them are counted. */
const problemsListedMax = 100;

/** What became of one file, for one of its sessions. The file's damage is reported with the first session. */
export interface Imported {
  file: string;
  sessionId: string | null;
  added: number;
  duplicates: number;
  /** Records that could not be read, were out of order, or were refused. */
  damaged: number;
  problems?: Damage[];
  /** Why the file, or the rest of it, did not go in. */
  error?: string;
  /** Why there was nothing to import, which is no failure. */
  skipped?: string;
}

export interface ImportOptions {
  session?: string;
  onRead?: (bytes: number) => void;
}

const nothing = { sessionId: null, added: 0, duplicates: 0, damaged: 0 };

/** Yields each file's outcome. It throws only for a fault that every other file would meet too, such as an outage. */
export async function* importFiles(
  files: InputFile[],
  destination: Destination,
  { session, onRead }: ImportOptions = {},
): AsyncGenerator<Imported> {
  const sources = new Sources(session, onRead);
  for (const file of files) {
    try {
      let found = false;
      for await (const source of sources.in(file)) {
        found = true;
        yield* importSource(source, destination);
      }
      if (!found)
        yield { file: file.path, ...nothing, [file.named ? "error" : "skipped"]: "It holds no logs." };
    } catch (error) {
      if (stopsEverything(error)) throw error;
      yield { file: file.path, ...nothing, error: describe(error) };
    }
  }
}

async function* importSource(source: Source, destination: Destination): AsyncGenerator<Imported> {
  const problems: Damage[] = [];
  let damaged = 0;
  const delivery = new Delivery(destination, (damage) => {
    if (damaged++ < problemsListedMax) problems.push(damage);
  });
  let fault: unknown;
  try {
    for await (const item of source.items()) await delivery.take(item);
  } catch (error) {
    fault = error;
  }
  if (!stopsEverything(fault)) {
    await delivery.flush().catch((error: unknown) => {
      fault = error;
    });
  }

  // An exported fork comes before the ancestors that its file opens with.
  const { sessions, forks } = delivery;
  const ordered = [...sessions].sort(([a], [b]) => forks.indexOf(b) - forks.indexOf(a));
  const [first = { file: source.name, ...nothing }, ...others] = ordered.map(
    ([sessionId, { added, duplicates, error }]): Imported => ({
      file: source.name,
      sessionId,
      added,
      duplicates,
      damaged: 0,
      error: error?.message,
    }),
  );
  problems.sort((a, b) => a.line - b.line);
  const outcome: Imported = { ...first, damaged, problems: damaged > 0 ? problems : undefined };
  if (isSideFile(source, fault)) outcome.skipped = "It is JSON, but no log.";
  else if (fault) outcome.error = stopsEverything(fault) ? "It was not sent whole." : describe(fault);
  else if (!outcome.sessionId && damaged === 0) outcome.skipped = "It holds no events.";
  yield* [outcome, ...others];
  if (stopsEverything(fault)) throw fault;
}

/** Agents keep settings, indexes and journals beside their logs, so a folder's JSON in no known format is no failure. */
function isSideFile(source: Source, fault: unknown): boolean {
  return !source.named && fault instanceof TrajectoryError && fault.code === "unknown_format";
}

function describe(error: unknown): string {
  if (error instanceof TrajectoryError) return error.message;
  return asObject(error).code === "ENOENT"
    ? "There is no such file or folder."
    : `It cannot be read: ${messageOf(error)}`;
}
