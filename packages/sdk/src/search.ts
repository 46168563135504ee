import { plural, TrajectoryError } from "@trajectory/core";
import type { EventType } from "@trajectory/core/events";
import type { Hit } from "@trajectory/core/search";
import { type ListOptions, listItems, type PeriodFilter } from "./reading.ts";
import type { Transport } from "./transport.ts";

export type SearchHit = Hit;
export type CallOutcome = NonNullable<Hit["outcome"]>;

export interface SearchProgress {
  sessions: number;
  events: number;
  /** When the oldest session so far was created. */
  reached: number | null;
  /** The sessions of which some or all could not be read. */
  unreadable: { sessionId: string; code: string; detail: string }[];
}

/** An event must meet every filter that is given. */
export interface SearchOptions extends Omit<ListOptions, "query">, PeriodFilter {
  /** Text to find, in any letter case. */
  q?: string;
  /** In RE2's syntax. */
  regex?: string;
  tool?: string;
  /** Text in a command line that a call runs. */
  command?: string;
  /** A glob for a file that a call names. */
  path?: string;
  outcome?: CallOutcome;
  eventType?: EventType | readonly EventType[];
  project?: string;
  owner?: string;
  /** Called with each answer of the server, before its hits are given out. */
  onProgress?: (progress: SearchProgress) => void;
}

interface SearchPage {
  progress: Omit<SearchProgress, "unreadable">;
  unreadable: SearchProgress["unreadable"];
}

const sessionsNamedMax = 10;

export async function* searchTeam(
  transport: Transport,
  { eventType, limit, pageSize, signal, onProgress, ...filters }: SearchOptions,
): AsyncGenerator<SearchHit> {
  const query = { ...filters, type: [eventType ?? []].flat().join(",") || undefined };
  const unreadable: SearchProgress["unreadable"] = [];
  yield* listItems<SearchHit, SearchPage>(
    transport,
    "/v1/search",
    "hits",
    { query, limit, pageSize, signal },
    (page) => {
      unreadable.push(...page.unreadable);
      onProgress?.({ ...page.progress, unreadable });
    },
  );
  if (unreadable.length === 0) return;
  const ids = unreadable.map(({ sessionId }) => sessionId);
  const named = ids.slice(0, sessionsNamedMax).join(", ") + (ids.length > sessionsNamedMax ? ", …" : "");
  const message = `The search is incomplete: ${plural(ids.length, "session")} could not be read (${named}).`;
  throw new TrajectoryError("corrupt", "search_incomplete", message, { unreadable });
}
