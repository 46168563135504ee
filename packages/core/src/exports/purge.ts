import { gunzipSync, gzipSync } from "node:zlib";
import pMap from "p-map";
import { limits } from "../base/limits.ts";
import { joinRecords, splitRecords } from "../events/record.ts";
import { Ledger } from "../ledger/ledger.ts";
import { idHash } from "../log/id-table.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { isOver, type TeamExport } from "./export.ts";
import { ExportRegistry } from "./registry.ts";
import {
  type ScheduledRange,
  scheduledGzipLevel,
  scheduledKey,
  scheduledRangeAt,
} from "./scheduled-ranges.ts";
import { sessionOfLine } from "./scheduled-rows.ts";
import { type ExportIndex, exportFolder, Workspace } from "./workspace.ts";

/** Removes a purged session's content from the team exports. It runs at the purge, and again an hour later. */
export async function purgeFromExports(
  runtime: Pick<Runtime, "backends" | "config" | "log" | "trail">,
  tombstone: Commit,
): Promise<void> {
  const { backends } = runtime;
  const { sessionId } = tombstone;
  const registry = new ExportRegistry(runtime);
  for await (const started of registry.all()) {
    if (!mayHaveRead(started, tombstone)) continue;
    const workspace = new Workspace(backends, started.id);
    const index = started.status === "succeeded" ? await workspace.find<ExportIndex>("index") : undefined;
    if (index && !index.holds.includes(idHash(sessionId))) {
      // The export's files lack the session, but a superseded attempt may have stored some of it.
      await workspace.eraseAllBut(index.files);
      continue;
    }
    // The export's files are signed and cannot be edited, so the whole export goes.
    await registry.withdraw(
      started.id,
      `The export was withdrawn because session ${sessionId} was purged. Start it again.`,
    );
    await backends.exports.erase(exportFolder(started.id));
  }

  const ledger = new Ledger(backends.ledger);
  let done = 0;
  for await (const { index } of ledger.leavesOf(sessionId, { start: 0, end: await ledger.size() })) {
    const range = index < done ? undefined : await scheduledRangeAt(backends, index);
    if (!range || range.end <= index) continue;
    await rewriteWithout(runtime, range, sessionId);
    done = range.end;
  }
}

function mayHaveRead(started: TeamExport, { access, writtenAt }: Commit): boolean {
  if ((started.filter.project ?? access.project) !== access.project) return false;
  // A tombstone is dated before its put, which may be retried for a while. A finished export that began in that
  // time may hold the session. An unfinished one is left to finish, and the purge's second run checks it.
  return started.createdAt <= writtenAt + (isOver(started) ? limits.jobMsMax : 0);
}

/**
 * Rewrites a scheduled file without a purged session. Two purges may rewrite one file at once, and the later write
 * would put back what the earlier took out. So each drops every purged session, and checks again after its write.
 */
async function rewriteWithout(
  { backends, log }: Pick<Runtime, "backends" | "log">,
  range: ScheduledRange,
  sessionId: string,
): Promise<void> {
  const key = scheduledKey(range);
  const stored = await backends.exports.get(key);
  const lines = stored ? splitRecords(gunzipSync(stored), 1) : [];
  const sessions = new Set(lines.map(({ bytes }) => sessionOfLine(bytes)));
  if (!sessions.has(sessionId)) return;
  const dropIfPurged = async (id: string): Promise<boolean> =>
    (await log.head(id))?.body.kind === "tombstone" && sessions.delete(id);
  while ((await pMap([...sessions], dropIfPurged, { concurrency: 8 })).includes(true)) {
    const kept = lines.filter(({ bytes }) => sessions.has(sessionOfLine(bytes)));
    await backends.exports.replace(key, gzipSync(joinRecords(kept), { level: scheduledGzipLevel }));
  }
}
