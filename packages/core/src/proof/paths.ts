import { Frontier, hashBytes, nodeHash, type Span, subtreesOf } from "./tree.ts";

// A proof is the hashes of some nodes. Which nodes follows from the indexes alone, so the side that
// makes a proof and the side that checks it share these lists.

export interface TreeHead {
  size: number;
  root: Buffer;
}

/** Where a node divides: after the largest power of two below its width. */
function splitOf({ start, end }: Span): number {
  let width = 1;
  while (2 * width < end - start) width *= 2;
  return start + width;
}

/** Walks from the root towards leaf `index` until `arrived`. Siblings are listed from the bottom up. */
function descend(index: number, size: number, arrived: (node: Span) => boolean): [Span, Span[]] {
  const siblings: Span[] = [];
  let node = { start: 0, end: size };
  while (!arrived(node)) {
    const split = splitOf(node);
    const [left, right] = [
      { start: node.start, end: split },
      { start: split, end: node.end },
    ];
    siblings.unshift(index < split ? right : left);
    node = index < split ? left : right;
  }
  return [node, siblings];
}

/** RFC 6962, section 2.1.1. `index` is below `size`. */
export function inclusionNodes(index: number, size: number): Span[] {
  return descend(index, size, ({ start, end }) => end - start === 1)[1];
}

/** RFC 6962, section 2.1.2. `older` is at most `newer`. */
export function consistencyNodes(older: number, newer: number): Span[] {
  if (older === 0) return [];
  const [last, siblings] = descend(older - 1, newer, ({ end }) => end === older);
  // A node that starts at 0 is the older root, which the verifier has.
  return last.start === 0 ? siblings : [last, ...siblings];
}

const areCounts = (...values: number[]): boolean => values.every((n) => Number.isSafeInteger(n) && n >= 0);

const fits = (proof: readonly Buffer[], nodes: readonly Span[]): boolean =>
  proof.length === nodes.length && proof.every((one) => one.length === hashBytes);

export function provesInclusion(tree: TreeHead, index: number, leaf: Buffer, proof: Buffer[]): boolean {
  if (!areCounts(index, tree.size) || index >= tree.size || leaf.length !== hashBytes) return false;
  const nodes = inclusionNodes(index, tree.size);
  if (!fits(proof, nodes)) return false;
  const root = proof.reduce(
    (node, sibling, level) =>
      (nodes[level] as Span).start > index ? nodeHash(node, sibling) : nodeHash(sibling, node),
    leaf,
  );
  return root.equals(tree.root);
}

/** Whether `newer` is `older` with leaves appended. The empty tree has no such proof, and needs none. */
export function provesConsistency(older: TreeHead, newer: TreeHead, proof: Buffer[]): boolean {
  if (!areCounts(older.size, newer.size) || older.size === 0 || older.size > newer.size) return false;
  const nodes = consistencyNodes(older.size, newer.size);
  if (!fits(proof, nodes)) return false;
  let [olderRoot, newerRoot] = [older.root, older.root];
  for (const [level, sibling] of proof.entries()) {
    const { end } = nodes[level] as Span;
    if (end === older.size) [olderRoot, newerRoot] = [sibling, sibling];
    else if (end > older.size) newerRoot = nodeHash(newerRoot, sibling);
    else [olderRoot, newerRoot] = [nodeHash(sibling, olderRoot), nodeHash(sibling, newerRoot)];
  }
  return olderRoot.equals(older.root) && newerRoot.equals(newer.root);
}

/** The perfect subtrees on each side of consecutive leaves. With those leaves they make the whole tree. */
export interface RangeProof {
  left: Buffer[];
  right: Buffer[];
}

/** Checks that leaves, given one at a time, are the tree's from index `start` on. */
export class RangeCheck {
  readonly #frontier: Frontier | undefined;

  constructor(
    start: number,
    private readonly proof: RangeProof,
  ) {
    const usable = areCounts(start) && fits(proof.left, subtreesOf({ start: 0, end: start }));
    this.#frontier = usable ? new Frontier(start, proof.left) : undefined;
  }

  add(leaf: Buffer): void {
    this.#frontier?.append(leaf);
  }

  /** Call it once, after the last leaf. */
  proves(tree: TreeHead): boolean {
    const frontier = this.#frontier;
    if (!frontier || frontier.size > tree.size) return false;
    const nodes = subtreesOf({ start: frontier.size, end: tree.size });
    if (!fits(this.proof.right, nodes)) return false;
    for (const [at, { start, end }] of nodes.entries())
      frontier.append(this.proof.right[at] as Buffer, end - start);
    return frontier.root.equals(tree.root);
  }
}
