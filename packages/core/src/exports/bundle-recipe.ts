import pMap from "p-map";
import { TrajectoryError } from "../base/errors.ts";
import type { BundlePlan } from "../bundle/layout.ts";
import { partPath } from "../bundle/layout.ts";
import { ledgerFiles } from "../bundle/ledger-files.ts";
import { type PartCounts, partContent } from "../bundle/part.ts";
import { unsealableIn } from "../bundle/unsealable.ts";
import { trailId } from "../events/event.ts";
import { Ledger } from "../ledger/ledger.ts";
import { SealClient } from "../ledger/seal-job.ts";
import { idHash } from "../log/id-table.ts";
import type { Unsealable } from "../proof/manifest.ts";
import type { Span } from "../proof/tree.ts";
import { planBundle, planParts } from "./bundle-plan.ts";
import type { ExportFile } from "./export.ts";
import type { Attempt, Recipe } from "./recipe.ts";

interface PartResult {
  file: ExportFile;
  counts: PartCounts;
  holds: number[];
}

interface Finish {
  files: ExportFile[];
  counts: PartCounts;
  holds: number[];
}

const planName = "bundle";

interface SavedPlan extends BundlePlan {
  unsealable?: Unsealable;
}

/** Seals, and fixes the stretch of the ledger. Of two planners, both go on with the first one's. */
async function sealAndPlan(
  { runtime, started, workspace, deadline }: Attempt,
  ledger: Ledger,
): Promise<BundlePlan> {
  const seal = await new SealClient(runtime.jobs, started.actor, deadline).seal({
    marker: true,
    sessions: [trailId],
  });
  if (seal.marker === undefined)
    throw new TrajectoryError(
      "unavailable",
      "seal_behind",
      "The seal that a bundle starts with did not finish.",
    );
  const plan = await planBundle(ledger, started.filter, seal.marker);
  const unsealable = await unsealableIn(runtime, seal, plan.sealed);
  await workspace.save(planName, { ...plan, unsealable } satisfies SavedPlan);
  return workspace.load(planName);
}

/** A stretch of the ledger, the records that it covers, and the proof that this is all of them. */
export const bundleRecipe: Recipe<Span, PartResult, Finish> = {
  async *planParts(attempt) {
    const ledger = new Ledger(attempt.runtime.backends.ledger);
    yield* planParts(ledger.leaves((await sealAndPlan(attempt, ledger)).stretch));
  },

  async read({ runtime: { backends, log }, workspace }, part) {
    const ledger = new Ledger(backends.ledger);
    const counts = { events: 0, purged: 0, missing: 0 };
    // Before the records are read, so that a session which is purged meanwhile is among them.
    const sessions = new Set<string>();
    for await (const { leaf } of ledger.leaves(part)) if (leaf.type === "seal") sessions.add(leaf.sessionId);
    const heads = await pMap(sessions, (id) => log.head(id), { concurrency: 8 });
    const holds = heads.flatMap((head) =>
      head && head.body.kind !== "tombstone" ? [idHash(head.sessionId)] : [],
    );
    const file = await workspace.storeFile(
      partPath(part),
      partContent({ ledger, log, telemetry: backends.telemetry }, part, counts),
    );
    return { file, counts, holds };
  },

  async planFiles(_attempt, results) {
    const files: ExportFile[] = [];
    const counts = { events: 0, purged: 0, missing: 0 };
    const holds = new Set<number>();
    for await (const result of results) {
      files.push(result.file);
      for (const name of ["events", "purged", "missing"] as const) counts[name] += result.counts[name];
      for (const held of result.holds) holds.add(held);
    }
    return [{ files, counts, holds: [...holds] }];
  },

  async write({ runtime: { backends, config }, workspace }, { files, counts, holds }) {
    const ledger = new Ledger(backends.ledger);
    const plan = await workspace.load<SavedPlan>(planName);
    const checkpoint = await ledger.checkpoint();
    if (!checkpoint)
      throw new TrajectoryError("corrupt", "corrupt_ledger", "The ledger has lost its checkpoint.");
    const proofFiles: ExportFile[] = [];
    for (const { path, content } of ledgerFiles(ledger, plan, checkpoint))
      proofFiles.push(await workspace.storeFile(path, content));
    return {
      files: [...proofFiles, ...files],
      holds,
      counts: { ...counts, unsealable: plan.unsealable?.count ?? 0 },
      manifest: { sealed: plan.sealed, unsealable: plan.unsealable, report: config.report },
    };
  },
};
