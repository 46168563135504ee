/** Takes erased events out of the exports that were stored before their erasure. */
import { limits } from "../base/limits.ts";
import { Ledger } from "../ledger/ledger.ts";
import { idHash } from "../log/id-table.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { TeamExport } from "./export.ts";
import { ExportRegistry } from "./registry.ts";
import { rewriteScheduled } from "./scheduled-rewrite.ts";
import { downloadsFolder } from "./session-files.ts";
import { type ExportIndex, exportFolder, Workspace } from "./workspace.ts";

type Parts = Pick<Runtime, "backends" | "config" | "log" | "trail">;

const mayCover = ({ filter, createdAt }: TeamExport, { access }: Commit, createdBy: number): boolean =>
  createdAt <= createdBy && (filter.project ?? access.project) === access.project;

/**
 * Withdraws the team exports that may hold these sessions' content from before their orders. Their files are signed,
 * and cannot be edited. One that is still queued has read nothing yet.
 */
export async function withdrawExportsOf(
  runtime: Parts,
  sessions: readonly { head: Commit; orderedAt: number }[],
): Promise<void> {
  if (sessions.length === 0) return;
  const registry = new ExportRegistry(runtime);
  for await (const started of registry.all()) {
    // An order is dated before its put, which may be retried for a while.
    let covered = sessions.filter(({ head, orderedAt }) =>
      mayCover(started, head, orderedAt + limits.jobMsMax),
    );
    if (covered.length === 0 || started.status === "queued") continue;
    if (started.status === "succeeded") {
      const index = await new Workspace(runtime.backends, started.id).find<ExportIndex>("index");
      covered = covered.filter(({ head }) => index?.holds.includes(idHash(head.sessionId)));
    }
    const sessionId = covered[0]?.head.sessionId;
    if (!sessionId) continue;
    const message = `The export was withdrawn because events of session ${sessionId} were erased. Start it again.`;
    await registry.withdraw(started.id, message);
  }
}

/** Removes the stored copies of a session's erased records. Nothing that was written after `writtenBy` holds one. */
export async function eraseFromExports(
  runtime: Parts,
  head: Commit,
  seqs: readonly number[],
  writtenBy: number,
): Promise<void> {
  const { backends } = runtime;
  const { sessionId } = head;
  for await (const { key, modifiedAt } of backends.exports.list(downloadsFolder(sessionId)))
    if (modifiedAt <= writtenBy) await backends.exports.erase(key);

  for await (const started of new ExportRegistry(runtime).all()) {
    if (!mayCover(started, head, writtenBy)) continue;
    if (started.status === "failed") await backends.exports.erase(exportFolder(started.id));
    if (started.status !== "succeeded") continue;
    // The export's files lack the content, or it would have been withdrawn. A superseded attempt may have stored some.
    const workspace = new Workspace(backends, started.id);
    const index = await workspace.find<ExportIndex>("index");
    if (index) await workspace.eraseAllBut(index.files);
  }

  const ledger = new Ledger(backends.ledger);
  async function* covering(): AsyncGenerator<{ index: number }> {
    for await (const { index, leaf } of ledger.leavesOf(sessionId, { start: 0, end: await ledger.size() }))
      if (leaf.type === "seal" && seqs.some((seq) => leaf.from.seq < seq && seq <= leaf.to.seq))
        yield { index };
  }
  await rewriteScheduled(runtime, sessionId, covering());
}
