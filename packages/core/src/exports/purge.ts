import { limits } from "../base/limits.ts";
import { Ledger } from "../ledger/ledger.ts";
import { idHash } from "../log/id-table.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { isOver, type TeamExport } from "./export.ts";
import { ExportRegistry } from "./registry.ts";
import { rewriteScheduled } from "./scheduled-rewrite.ts";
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
  await rewriteScheduled(
    runtime,
    sessionId,
    ledger.leavesOf(sessionId, { start: 0, end: await ledger.size() }),
  );
}

function mayHaveRead(started: TeamExport, { access, writtenAt }: Commit): boolean {
  if ((started.filter.project ?? access.project) !== access.project) return false;
  // A tombstone is dated before its put, which may be retried for a while. A finished export that began in that
  // time may hold the session. An unfinished one is left to finish, and the purge's second run checks it.
  return started.createdAt <= writtenAt + (isOver(started) ? limits.jobMsMax : 0);
}
