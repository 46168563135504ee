import type { LogRecord } from "../events/record.ts";
import type { SeqRange } from "../events/timeline.ts";
import type { Commit } from "../ports/commits.ts";

/** What sealing and bundling read of the sessions' logs. */
export interface SessionLog {
  head(sessionId: string): Promise<Commit | undefined>;
  records(head: Commit, range?: SeqRange): AsyncIterable<LogRecord[]>;
  hashAt(head: Commit, seq: number): Promise<string>;
}
