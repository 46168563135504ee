import * as z from "zod";
import { padded } from "../base/ids.ts";
import { countSchema } from "../proof/leaf.ts";
import type { Span } from "../proof/tree.ts";

// docs/formats.md describes these files. Only records end in .jsonl, so a tool may take all that do.
export const bundleFiles = {
  cover: "cover.html",
  checkpoint: "checkpoint",
  leaves: "ledger/leaves.ndjson",
  proof: "ledger/proof.json",
  /** It lists erase leaves too, so that release 0.1.0 meets them, and says that it is too old for the stubs. */
  removals: "ledger/purges.ndjson",
} as const;

export const bundleVersion = 1;

/** The file that holds the records of these leaves. */
export const recordFilePath = ({ start, end }: Span): string =>
  `records/${padded(start)}-${padded(end)}.jsonl.gz`;

export function spanOfRecordFile(path: string): Span | undefined {
  const match = /^records\/(\d{12})-(\d{12})\.jsonl\.gz$/.exec(path);
  return match ? { start: Number(match[1]), end: Number(match[2]) } : undefined;
}

const hashesSchema = z.array(z.string());

/** The range proof of the leaves from `start` up to `end`. */
export const bundleProofSchema = z.object({
  version: z.literal(bundleVersion),
  start: countSchema,
  end: countSchema,
  /** The time of leaf `start`. It is no evidence, but lets a message say which end a failing file has lost. */
  startTime: countSchema,
  left: hashesSchema,
  right: hashesSchema,
});

/** A purge leaf or an erase leaf that comes after the bundle's leaves, with its inclusion proof. */
export const laterRemovalSchema = z.object({ index: countSchema, leaf: z.string(), proof: hashesSchema });

export type BundleProof = z.output<typeof bundleProofSchema>;
export type LaterRemoval = z.output<typeof laterRemovalSchema>;

/** Which of the ledger's leaves a bundle holds. */
export interface BundlePlan {
  /** For the manifest: the bundle holds the leaves with times from `from` up to `to`. */
  sealed: { from: number; to: number };
  /** The indexes of those leaves. */
  leaves: Span;
}
