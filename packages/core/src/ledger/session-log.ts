import type { Log } from "../log/log.ts";

/** What sealing and bundling read of the sessions' logs. */
export type SessionLog = Pick<Log, "head" | "records" | "hashAt">;
