import pMap from "p-map";
import { TrajectoryError } from "../base/errors.ts";
import { coverSheet, coverVersion } from "../bundle/cover-sheet.ts";
import type { BundlePlan } from "../bundle/layout.ts";
import { bundleFiles, recordFilePath } from "../bundle/layout.ts";
import { ledgerFiles } from "../bundle/ledger-files.ts";
import { withMisdatedLeaves } from "../bundle/misdated.ts";
import { type RecordCounts, recordFileContent } from "../bundle/record-file.ts";
import { unsealableIn } from "../bundle/unsealable.ts";
import { verifyLeaves } from "../bundle/verify-leaves.ts";
import { trailId } from "../events/event.ts";
import { loadAheadTimes } from "../ledger/clock-check.ts";
import { Ledger, type SignedCheckpoint } from "../ledger/ledger.ts";
import type { SealResult } from "../ledger/seal.ts";
import { SealClient } from "../ledger/seal-job.ts";
import { idHash } from "../log/id-table.ts";
import { corruptLedger } from "../proof/leaf.ts";
import type { Unsealable } from "../proof/manifest.ts";
import { VerifierKey } from "../proof/note.ts";
import type { Span } from "../proof/tree.ts";
import { Verdict } from "../proof/verdict.ts";
import { planBundle, planShards } from "./bundle-plan.ts";
import type { ExportFile } from "./export.ts";
import type { Attempt, TeamExportFormat } from "./export-format.ts";

interface ShardResult {
  file: ExportFile;
  counts: RecordCounts;
  holds: number[];
  /** The sessions of which the file holds a stub. */
  withStubs?: string[];
}

interface ProofJob {
  files: ExportFile[];
  counts: RecordCounts;
  holds: number[];
}

const planName = "bundle";

/** A bundle's plan as it is stored, where `stretch` is the span of its leaves. */
interface SavedPlan extends Pick<BundlePlan, "sealed"> {
  stretch: Span;
  ledgerAheadAt?: number[];
  unsealable?: Unsealable;
}

/** Seals these sessions and all that are listed as unsealed. The marker shows that the seal got to its end. */
async function sealWithMarker(
  { runtime, started, deadline }: Attempt,
  sessions: string[],
): Promise<SealResult & { marker: number }> {
  const seal = await new SealClient(runtime.jobs, started.actor, deadline).seal({ marker: true, sessions });
  if (seal.marker === undefined)
    throw new TrajectoryError("unavailable", "seal_behind", "The seal that a bundle needs did not finish.");
  return { ...seal, marker: seal.marker };
}

/** Seals, and chooses the bundle's leaves. If two planners race, both go on with the plan that was stored first. */
async function sealAndPlan(attempt: Attempt, ledger: Ledger): Promise<SavedPlan> {
  const { runtime, started, workspace } = attempt;
  const seal = await sealWithMarker(attempt, [trailId]);
  const asked = await planBundle(ledger, started.filter, seal.marker);
  const aheadAt = await loadAheadTimes(runtime.backends);
  const plan = await withMisdatedLeaves({ ledger, log: runtime.log, aheadAt }, asked, seal.marker);
  const unsealable = await unsealableIn(runtime, seal, plan.sealed);
  await workspace.save(planName, {
    sealed: plan.sealed,
    stretch: plan.leaves,
    ledgerAheadAt: aheadAt.length > 0 ? aheadAt : undefined,
    unsealable,
  } satisfies SavedPlan);
  return workspace.load(planName);
}

/**
 * Derives the cover sheet from the stored ledger files, as a verifier will. If they are too damaged to be read, the
 * bundle goes without one, and its verification says what is wrong.
 */
async function storeCover(
  { started, workspace }: Attempt,
  { sealed, unsealable }: SavedPlan,
  { note, verifierKey }: SignedCheckpoint,
  { files, counts }: Pick<ProofJob, "files" | "counts">,
): Promise<ExportFile[]> {
  const folder = {
    paths: new Set(files.map(({ path }) => path)),
    read: (wanted: string) => workspace.loadChunks(files.filter(({ path }) => path === wanted)),
  };
  const found = new Verdict("bundle");
  const tree = found.trust(note, VerifierKey.parse(verifierKey));
  const proven = tree && (await verifyLeaves(found, folder, sealed, tree));
  if (!proven) return [];
  const { id, actor, createdAt, filter } = started;
  const manifest = { id, actor, createdAt, filter: { ...filter }, unsealable, counts: { ...counts } };
  const sheet = coverSheet({ manifest, sealed, sessions: proven.histories.sessions, found });
  return [await workspace.storeFile(bundleFiles.cover, [Buffer.from(sheet)])];
}

/**
 * The bundle export: a span of the ledger's leaves, the records that they cover, and the proof that none is left
 * out.
 */
export const bundleFormat: TeamExportFormat<Span, ShardResult, ProofJob> = {
  isAlsoZipped: true,

  async *planShards(attempt) {
    const ledger = new Ledger(attempt.runtime.backends.ledger);
    yield* planShards(ledger.leaves((await sealAndPlan(attempt, ledger)).stretch));
  },

  async read({ runtime: { backends, log }, workspace }, shard) {
    const ledger = new Ledger(backends.ledger);
    const counts = { events: 0, purged: 0, missing: 0 };
    // List the sessions before reading their records, so that one which is purged meanwhile is still on the list.
    const sessions = new Set<string>();
    for await (const { leaf } of ledger.leaves(shard)) if (leaf.type === "seal") sessions.add(leaf.sessionId);
    const heads = await pMap(sessions, (id) => log.head(id), { concurrency: 8 });
    const holds = heads.flatMap((head) =>
      head && head.body.kind !== "tombstone" ? [idHash(head.sessionId)] : [],
    );
    const withStubs = new Set<string>();
    const file = await workspace.storeFile(
      recordFilePath(shard),
      recordFileContent({ ledger, log, telemetry: backends.telemetry, withStubs }, shard, counts),
    );
    return { file, counts, holds, withStubs: [...withStubs] };
  },

  async planFiles(attempt, results) {
    const files: ExportFile[] = [];
    const counts = { events: 0, purged: 0, missing: 0 };
    const holds = new Set<number>();
    const withStubs = new Set<string>();
    for await (const result of results) {
      files.push(result.file);
      for (const name of ["events", "purged", "missing"] as const) counts[name] += result.counts[name];
      for (const held of result.holds) holds.add(held);
      for (const id of result.withStubs ?? []) withStubs.add(id);
    }
    // An erasure may have been ordered since the bundle's first seal, and its stubs verify only with its leaf.
    if (withStubs.size > 0) await sealWithMarker(attempt, [...withStubs]);
    return [{ files, counts, holds: [...holds] }];
  },

  async write(attempt, { files, counts, holds }) {
    const {
      runtime: { backends, config },
      workspace,
    } = attempt;
    const ledger = new Ledger(backends.ledger);
    const plan = await workspace.load<SavedPlan>(planName);
    const checkpoint = await ledger.checkpoint();
    if (!checkpoint) throw corruptLedger("it has lost its checkpoint");
    // The verifier of release 0.1.0 refuses a `report` with any key that it does not know.
    const { reading_tools: readingTools, ...report } = config.report;
    const proofFiles: ExportFile[] = [];
    for (const { path, content } of ledgerFiles(ledger, plan.stretch, checkpoint))
      proofFiles.push(await workspace.storeFile(path, content));
    return {
      files: [
        ...(await storeCover(attempt, plan, checkpoint, { files: proofFiles, counts })),
        ...proofFiles,
        ...files,
      ],
      holds,
      counts: { ...counts, unsealable: plan.unsealable?.count ?? 0 },
      manifest: {
        sealed: plan.sealed,
        ledgerAheadAt: plan.ledgerAheadAt,
        unsealable: plan.unsealable,
        cover: coverVersion,
        report,
        readingTools,
        rules: config.rules.length > 0 ? config.rules : undefined,
      },
    };
  },
};
