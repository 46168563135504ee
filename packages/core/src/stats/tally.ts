import type { Config } from "../config/config.ts";
import type { LogRecord } from "../events/record.ts";
import type { Backends } from "../ports/backends.ts";
import type { Commit } from "../ports/commits.ts";

/**
 * Adds a stretch of one session's records, inherited ones included, to the team's statistics. After a
 * crash, or from two functions at once, the same records come again.
 */
export interface Tally {
  add(records: readonly LogRecord[]): Promise<void>;
  flush(): Promise<void>;
}

export function openTally(_backends: Backends, _config: Config, _head: Commit): Tally {
  return { add: async () => {}, flush: async () => {} };
}
