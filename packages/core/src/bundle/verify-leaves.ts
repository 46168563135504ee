import { isKind, TrajectoryError } from "../base/errors.ts";
import { type Folder, hasFile, parseDocument, readWhole } from "../proof/folder.ts";
import { Histories } from "../proof/histories.ts";
import { type Leaf, parseLeaf } from "../proof/leaf.ts";
import { linesOf } from "../proof/lines.ts";
import type { Manifest } from "../proof/manifest.ts";
import { provesInclusion, RangeCheck, type TreeHead } from "../proof/paths.ts";
import { fromBase64, leafHash } from "../proof/tree.ts";
import { isoTime, type Verdict } from "../proof/verdict.ts";
import type { BundlePlan } from "./layout.ts";
import {
  type BundleProof,
  bundleFiles,
  bundleProofSchema,
  bundleVersion,
  laterRemovalSchema,
} from "./layout.ts";

export type SealedPeriod = BundlePlan["sealed"];

export interface ProvenLeaves {
  /** The index of the first line of the leaves file. */
  start: number;
  histories: Histories;
}

export const isWithin = ({ time }: Leaf, { from, to }: SealedPeriod): boolean => time >= from && time < to;

/** Whether the bundle took in misdated leaves from outside the period that was asked for. */
export const reachesPastPeriod = ({ from, to, by }: Manifest["filter"], sealed: SealedPeriod): boolean =>
  sealed.from < (from ?? 0) || (by === "received" && sealed.to > (to ?? sealed.to));

export async function* textLines(folder: Folder, path: string): AsyncGenerator<string> {
  try {
    for await (const lines of linesOf(folder.read(path))) for (const line of lines) yield line.toString();
  } catch (error) {
    if (!isKind(error, "corrupt")) throw error;
    throw new TrajectoryError("corrupt", error.code, `${path} cannot be read: ${error.message}.`);
  }
}

/** Checks that the bundle's leaves are the ledger's, and all that it has for the period. */
export async function verifyLeaves(
  verdict: Verdict,
  folder: Folder,
  period: SealedPeriod,
  tree: TreeHead,
): Promise<ProvenLeaves | undefined> {
  const bytes = await readWhole(verdict, folder, bundleFiles.proof);
  const proof = bytes && parseDocument(verdict, bundleFiles.proof, bytes, bundleProofSchema, bundleVersion);
  if (!proof || !hasFile(verdict, folder, bundleFiles.leaves)) return undefined;

  const range = new RangeCheck(proof.start, { left: fromBase64(proof.left), right: fromBase64(proof.right) });
  const histories = new Histories(verdict, false);
  let [first, last]: (Leaf | undefined)[] = [];
  let index = proof.start;
  for await (const text of textLines(folder, bundleFiles.leaves)) {
    range.add(leafHash(text));
    const leaf = histories.read(text, `Leaf ${index++}`);
    if (!leaf) continue;
    [first, last] = [first ?? leaf, leaf];
    if (leaf.type !== "marker" && isWithin(leaf, period)) histories.add(text, leaf);
  }
  checkEnds(verdict, period, proof, first, last);
  if (!range.proves(tree)) {
    const [found, wanted] = [index - proof.start, proof.end - proof.start];
    const how =
      found < wanted
        ? `${wanted - found} of its ${wanted} leaves are missing`
        : "it or its proof was changed";
    return void verdict.fail(
      "not_in_ledger",
      `${bundleFiles.leaves} is not a range of the signed ledger: ${how}.`,
    );
  }
  await addLaterRemovals(verdict, folder, histories, tree);
  return { start: proof.start, histories };
}

/** Times never decrease, so a leaf from before the period and one from after it enclose all of it. */
function checkEnds(
  verdict: Verdict,
  { from, to }: SealedPeriod,
  proof: BundleProof,
  first?: Leaf,
  last?: Leaf,
): void {
  if (first && first.time >= from && (proof.start > 0 || first.time > proof.startTime)) {
    const message = `The start of the period is missing: the bundle's leaves begin at ${isoTime(first.time)}, and nothing shows what was sealed from ${isoTime(from)} until then.`;
    verdict.fail("period_start_missing", message);
  }
  if (!last || last.time < to) {
    const message = `The end of the period is missing: the bundle's leaves stop at ${isoTime(last?.time ?? from)}, and nothing shows what was sealed from then until ${isoTime(to)}.`;
    verdict.fail("period_end_missing", message);
  }
}

/** A purge excuses a session's records, and an erasure its stubs, only if the signed ledger holds it. */
async function addLaterRemovals(
  verdict: Verdict,
  folder: Folder,
  histories: Histories,
  tree: TreeHead,
): Promise<void> {
  const path = bundleFiles.removals;
  if (!hasFile(verdict, folder, path)) return;
  for await (const line of textLines(folder, path)) {
    const removal = parseDocument(verdict, path, Buffer.from(line), laterRemovalSchema, bundleVersion);
    if (!removal) continue;
    const leaf = parseLeaf(removal.leaf);
    const proven = provesInclusion(tree, removal.index, leafHash(removal.leaf), fromBase64(removal.proof));
    if (!proven || (leaf?.type !== "purge" && leaf?.type !== "erase")) {
      verdict.fail(
        "not_in_ledger",
        `${path} claims a purge or an erasure that the signed ledger does not hold.`,
      );
      continue;
    }
    const history = histories.sessions.get(leaf.sessionId);
    if (!history || history.purged) continue;
    if (leaf.type === "erase") histories.addErasure(leaf);
    else {
      history.purged = true;
      verdict.purged(leaf);
    }
  }
}
