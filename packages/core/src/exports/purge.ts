import { gunzipSync } from "node:zlib";
import pMap from "p-map";
import { limits } from "../base/limits.ts";
import { joinRecords, splitRecords } from "../events/record.ts";
import { Ledger } from "../ledger/ledger.ts";
import { idHash } from "../log/id-table.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { isOver, type TeamExport } from "./export.ts";
import { gzipMember } from "./gzip-member.ts";
import { ExportRegistry } from "./registry.ts";
import { sessionOfLine } from "./scheduled-rows.ts";
import { type Stretch, scheduledKey, stretchAt } from "./stretches.ts";
import { type ExportIndex, exportFolder, Workspace } from "./workspace.ts";

/** Removes a purged session's content from the team exports. It runs at the purge, and again an hour later. */
export async function purgeFromExports(runtime: Runtime, tombstone: Commit): Promise<void> {
  const { backends } = runtime;
  const { sessionId } = tombstone;
  const registry = new ExportRegistry(runtime);
  for await (const started of registry.all()) {
    if (!mayHaveRead(started, tombstone)) continue;
    const workspace = new Workspace(backends, started.id);
    const index = started.status === "succeeded" ? await workspace.find<ExportIndex>("index") : undefined;
    if (index && !index.holds.includes(idHash(sessionId))) {
      // An attempt that did not count may have read the session all the same.
      await workspace.eraseAllBut(index.files);
      continue;
    }
    // Its files are signed, so they cannot be edited.
    await registry.withdraw(
      started.id,
      `The export was withdrawn because session ${sessionId} was purged. Start it again.`,
    );
    await backends.exports.erase(exportFolder(started.id));
  }

  const ledger = new Ledger(backends.ledger);
  let done = 0;
  for await (const { index } of ledger.leavesOf(sessionId, { start: 0, end: await ledger.size() })) {
    const stretch = index < done ? undefined : await stretchAt(backends, index);
    if (!stretch || stretch.end <= index) continue;
    await rewriteWithout(runtime, stretch, sessionId);
    done = stretch.end;
  }
}

function mayHaveRead(started: TeamExport, { access, writtenAt }: Commit): boolean {
  if ((started.filter.project ?? access.project) !== access.project) return false;
  // A tombstone is dated before its put, which is retried for a while. An export that began meanwhile is left to finish.
  return started.createdAt <= writtenAt + (isOver(started) ? limits.jobMsMax : 0);
}

/**
 * Two purges may rewrite one file at once, and the later write would put back what the earlier took out. So
 * each drops every purged session, and looks again after its write.
 */
async function rewriteWithout(
  { backends, log }: Pick<Runtime, "backends" | "log">,
  stretch: Stretch,
  sessionId: string,
): Promise<void> {
  const key = scheduledKey(stretch);
  const stored = await backends.exports.get(key);
  const lines = stored ? splitRecords(gunzipSync(stored), 1) : [];
  const sessions = new Set(lines.map(({ bytes }) => sessionOfLine(bytes)));
  if (!sessions.has(sessionId)) return;
  const dropIfPurged = async (id: string): Promise<boolean> =>
    (await log.head(id))?.body.kind === "tombstone" && sessions.delete(id);
  while ((await pMap([...sessions], dropIfPurged, { concurrency: 8 })).includes(true)) {
    const file: Buffer[] = [];
    const kept = lines.filter(({ bytes }) => sessions.has(sessionOfLine(bytes)));
    for await (const bytes of gzipMember([joinRecords(kept)])) file.push(bytes);
    await backends.exports.replace(key, Buffer.concat(file));
  }
}
