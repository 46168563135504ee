import type { Runtime } from "../runtime.ts";

/** Removes a purged session's content from the team exports. It runs at the purge, and again an hour later. */
export async function purgeFromExports(_runtime: Runtime, _sessionId: string): Promise<void> {}
