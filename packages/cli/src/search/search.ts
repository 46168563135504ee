import { plural } from "@trajectory/core";
import {
  ApiError,
  type EventType,
  type SearchHit,
  type SearchOptions,
  type SearchProgress,
} from "@trajectory/sdk";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { drained, print, printJson, wantsJson, warn } from "../terminal/output.ts";
import { startProgress } from "../terminal/progress.ts";
import { cellText } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";
import { UsageError } from "../usage.ts";

export type SearchFlags = SearchOptions & { type?: EventType[] };

/** What shells report for a command that Ctrl-C ended. */
const stoppedStatus = 130;

function hitLine(hit: SearchHit): string {
  const { sessionId, eventId, timestamp, actor, type, tool, outcome, excerpt } = hit;
  const notes = [
    tool && cellText(tool, 40),
    outcome,
    hit.inherited && "inherited",
    hit.restoredAway && "restored away",
    hit.partOf && `part of ${hit.partOf}`,
  ].filter(Boolean);
  const kind = notes.length > 0 ? `${type} (${notes.join(", ")})` : type;
  return [sessionId, eventId, formatTime(timestamp), cellText(actor, 60), kind, excerpt].join("  ");
}

const searched = ({ sessions, events }: SearchProgress): string =>
  `${plural(events, "event")} in ${plural(sessions, "session")}`;

const howFar = ({ reached }: SearchProgress): string =>
  reached === null ? "before it reached a session" : `at the sessions created ${formatTime(reached)}`;

/** Prints hits as they come. Unless it says otherwise at its end, it has looked everywhere. */
export async function search(command: Command, q: string | undefined, flags: SearchFlags): Promise<void> {
  const { type: eventType, limit = Number.POSITIVE_INFINITY, ...filters } = flags;
  // The server takes an empty parameter for none, and an unset shell variable would then widen the search.
  const [empty] = Object.entries({ text: q, ...filters }).find(([, value]) => value === "") ?? [];
  if (empty) throw new UsageError(`The ${empty} to search for is empty.`);

  const client = connect(command);
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  process.once("SIGINT", abort);
  const bar = startProgress("Searching", { format: (events) => plural(events, "event") });
  let progress: SearchProgress = { sessions: 0, events: 0, reached: null, unreadable: [] };
  const onProgress = (latest: SearchProgress): void => {
    progress = latest;
    bar.update(latest.events);
  };
  const hits: SearchHit[] = [];
  let count = 0;
  let failure: unknown;
  try {
    // One hit more than the limit is fetched, to learn whether there are more.
    const options = { ...filters, q, eventType, limit: limit + 1, signal: stop.signal, onProgress };
    for await (const hit of client.search(options)) {
      if (++count > limit) continue;
      if (wantsJson(command)) hits.push(hit);
      else print(hitLine(hit));
      await drained();
    }
  } catch (error) {
    if (error instanceof ApiError && error.status === 400) throw new UsageError(error.message);
    failure = error;
  } finally {
    bar.stop();
    process.off("SIGINT", abort);
  }

  const { unreadable, sessions, events, reached } = progress;
  const complete = !failure && count <= limit;
  if (wantsJson(command)) printJson({ hits, complete, unreadable, progress: { sessions, events, reached } });
  for (const { sessionId, detail } of unreadable) warn(`Could not read ${sessionId}: ${detail}`);
  if (count > limit) warn(`Only the first ${limit} are shown. Raise --limit to see more.`);
  else if (complete) warn(`${count > 0 ? plural(count, "hit") : "No hits"}. Searched ${searched(progress)}.`);
  if (!failure) return;
  if (!stop.signal.aborted) throw failure;
  warn(`The search is incomplete: it was stopped ${howFar(progress)}, after ${searched(progress)}.`);
  process.exitCode = stoppedStatus;
}
