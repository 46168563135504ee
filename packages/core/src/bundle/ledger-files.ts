import type { Ledger, SignedCheckpoint } from "../ledger/ledger.ts";
import { type Span, toBase64 } from "../proof/tree.ts";
import { type BundleProof, bundleFiles, bundleVersion, type LaterRemoval } from "./layout.ts";

export interface BundleFile {
  path: string;
  content: AsyncIterable<Buffer>;
}

/**
 * The files that tie a bundle's records to the ledger. Read `checkpoint` after the last record file was written,
 * so that it covers every purge for which records were left out, and every erasure for which they are stubs.
 * The same checkpoint gives the same bytes.
 */
export function ledgerFiles(ledger: Ledger, leaves: Span, checkpoint: SignedCheckpoint): BundleFile[] {
  // Times never decrease along the ledger, so one more leaf on each side shows that the period has no others.
  const span = { start: Math.max(0, leaves.start - 1), end: leaves.end + 1 };
  return [
    { path: bundleFiles.checkpoint, content: checkpointContent(checkpoint) },
    { path: bundleFiles.leaves, content: leavesContent(ledger, span) },
    { path: bundleFiles.proof, content: proofContent(ledger, span, checkpoint.size) },
    { path: bundleFiles.removals, content: removalsContent(ledger, leaves, checkpoint.size) },
  ];
}

async function* checkpointContent({ note }: SignedCheckpoint): AsyncGenerator<Buffer> {
  yield Buffer.from(note);
}

async function* leavesContent(ledger: Ledger, span: Span): AsyncGenerator<Buffer> {
  for await (const { text } of ledger.leaves(span)) yield Buffer.from(`${text}\n`);
}

async function* proofContent(ledger: Ledger, span: Span, size: number): AsyncGenerator<Buffer> {
  const { left, right } = await ledger.rangeProof(span, size);
  const proof: BundleProof = {
    version: bundleVersion,
    ...span,
    startTime: (await ledger.leaf(span.start)).leaf.time,
    left: toBase64(left),
    right: toBase64(right),
  };
  yield Buffer.from(`${JSON.stringify(proof, null, 2)}\n`);
}

async function* removalsContent(ledger: Ledger, leaves: Span, size: number): AsyncGenerator<Buffer> {
  for await (const { index, text, leaf } of ledger.removals({ start: leaves.end, end: size })) {
    const earlier = await ledger.lastLeafOf(leaf.sessionId, leaves.end);
    if (!earlier || earlier.index < leaves.start) continue;
    if (leaf.type === "erase") {
      const after = (await ledger.lastLeafOf(leaf.sessionId, leaves.start))?.leaf.to.seq ?? 0;
      if (!leaf.records.some(({ seq }) => seq > after && seq <= earlier.leaf.to.seq)) continue;
    }
    const removal: LaterRemoval = {
      index,
      leaf: text,
      proof: toBase64(await ledger.inclusionProof(index, size)),
    };
    yield Buffer.from(`${JSON.stringify(removal)}\n`);
  }
}
