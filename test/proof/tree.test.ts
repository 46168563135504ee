import { createHash } from "node:crypto";
import {
  checkpointText,
  consistencyNodes,
  Frontier,
  inclusionNodes,
  leafHash,
  linesOf,
  manifestHash,
  manifestText,
  openCheckpoint,
  openManifestSignature,
  openNote,
  parseLeaf,
  provesConsistency,
  provesInclusion,
  RangeCheck,
  signNote,
  subtreesOf,
  VerifierKey,
} from "@trajectory/core/proof";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { collect, newSigner } from "./deployment.ts";

const leaves = Array.from({ length: 70 }, (_, index) => `leaf ${index}`);
const sha256 = (...parts) => createHash("sha256").update(Buffer.concat(parts)).digest();

/** The recursive definition, which the product does not use. */
function hashOf({ start, end }) {
  if (end - start === 1) return sha256(Buffer.of(0), Buffer.from(leaves[start]));
  const split = start + 2 ** Math.ceil(Math.log2(end - start) - 1);
  return sha256(Buffer.of(1), hashOf({ start, end: split }), hashOf({ start: split, end }));
}

const treeOf = (size) => ({ size, root: hashOf({ start: 0, end: size }) });
const eachSpoiled = (proof) => [
  ...proof.map((_, at) => proof.with(at, sha256(proof[at]))),
  [...proof, sha256()],
];
const sizeAndIndex = fc
  .integer({ min: 1, max: 70 })
  .chain((size) => fc.tuple(fc.constant(size), fc.nat(size - 1)));
const seeded = { seed: 6962 };

describe("the tree", () => {
  it("has the root of the definition at every size", () => {
    const frontier = new Frontier();
    expect(frontier.root).toEqual(sha256());
    for (const leaf of leaves) {
      frontier.append(leafHash(leaf));
      expect(frontier.root).toEqual(treeOf(frontier.size).root);
    }
  });

  it("proves a leaf at its own index only, and with the exact proof", () => {
    const property = fc.property(sizeAndIndex, ([size, index]) => {
      const [tree, leaf, proof] = [
        treeOf(size),
        leafHash(leaves[index]),
        inclusionNodes(index, size).map(hashOf),
      ];
      expect(provesInclusion(tree, index, leaf, proof)).toBe(true);
      expect(provesInclusion(tree, index + 1, leaf, proof)).toBe(false);
      expect(provesInclusion(tree, index, leafHash("other"), proof)).toBe(false);
      for (const spoiled of eachSpoiled(proof))
        expect(provesInclusion(tree, index, leaf, spoiled)).toBe(false);
    });
    fc.assert(property, seeded);
  });

  it("proves growth, and not from another history", () => {
    const property = fc.property(sizeAndIndex, ([size, index]) => {
      const [older, newer, proof] = [
        treeOf(index + 1),
        treeOf(size),
        consistencyNodes(index + 1, size).map(hashOf),
      ];
      expect(provesConsistency(older, newer, proof)).toBe(true);
      expect(provesConsistency({ ...older, root: sha256() }, newer, proof)).toBe(false);
      for (const spoiled of eachSpoiled(proof)) expect(provesConsistency(older, newer, spoiled)).toBe(false);
    });
    fc.assert(property, seeded);
  });

  it("proves a range, and not with a leaf left out", () => {
    const property = fc.property(sizeAndIndex, fc.nat(), ([size, start], extra) => {
      const end = start + 1 + (extra % (size - start));
      const left = subtreesOf({ start: 0, end: start }).map(hashOf);
      const right = subtreesOf({ start: end, end: size }).map(hashOf);
      const proves = (given) => {
        const check = new RangeCheck(start, { left, right });
        for (const leaf of given) check.add(leafHash(leaf));
        return check.proves(treeOf(size));
      };
      const range = leaves.slice(start, end);
      expect([proves(range), proves(range.slice(1)), proves(range.slice(0, -1))]).toEqual([
        true,
        false,
        false,
      ]);
    });
    fc.assert(property, seeded);
  });

  it("counts past 32 bits", () => {
    expect(subtreesOf({ start: 0, end: 2 ** 40 + 1 }).map(({ end }) => end)).toEqual([2 ** 40, 2 ** 40 + 1]);
    expect(inclusionNodes(2 ** 33, 2 ** 40)).toHaveLength(40);
  });
});

describe("signed notes", async () => {
  const [signer, other] = [newSigner(), newSigner()];
  const key = new VerifierKey("trajectory/test", await signer.publicKey());
  const otherKey = new VerifierKey(key.name, await other.publicKey());
  const text = checkpointText(key.name, treeOf(5));
  const note = await signNote(text, key, signer);

  it("open with their key, whoever else has signed", async () => {
    const witnessed = (await signNote(text, otherKey, other)) + note.slice(text.length + 1);
    expect(openCheckpoint(witnessed, VerifierKey.parse(` ${key}\r\n`))).toEqual(treeOf(5));
  });

  it("refuse a changed text, another key, and another key under this one's id", async () => {
    expect(openNote(note.replace("\n5\n", "\n4\n"), key).problem).toMatch(/does not match its signature/);
    expect(openNote(await signNote(text, otherKey, other), key).problem).toMatch(/signed with another key/);
    expect(openNote(await signNote(text, key, other), key).problem).toMatch(/does not match its signature/);
    expect(openNote(text, key).problem).toMatch(/not a signed note/);
  });

  it("keep manifests and checkpoints apart", async () => {
    const manifest = Buffer.from("{}");
    const signature = await signNote(manifestText(key, manifestHash(manifest)), key, signer);
    expect(openManifestSignature(signature, manifest, key)).toHaveProperty("text");
    expect(openManifestSignature(note, manifest, key)).toHaveProperty("problem");
    expect(openCheckpoint(signature, key)).toHaveProperty("problem");
  });

  it("read a key whose base64 holds a plus, and notice a miscopied one", () => {
    const plus = new VerifierKey("a", Buffer.alloc(32, 0xfb));
    expect(String(plus).split("+").length).toBeGreaterThan(3);
    expect(VerifierKey.parse(String(plus))).toEqual(plus);
    expect(() => VerifierKey.parse(`x${key}`)).toThrow(/miscopied/);
    expect(() => VerifierKey.parse(String(key).slice(0, -4))).toThrow(/not of the form/);
  });
});

it("tells a leaf of a newer release from a damaged one", () => {
  expect(parseLeaf('{"v":1,"type":"marker"}')).toBeUndefined();
  expect(() => parseLeaf('{"v":2,"type":"marker","time":1}')).toThrow(/Upgrade/);
});

describe("lines", () => {
  it("are the same wherever the chunks are cut, and whatever an editor added", async () => {
    const bytes = Buffer.from("\ufeffone\r\n\r\n漢字\nthree");
    for (let cut = 0; cut <= bytes.length; cut++) {
      const lines = await collect(linesOf([bytes.subarray(0, cut), bytes.subarray(cut)]));
      expect(lines.flat().map(String)).toEqual(["one", "漢字", "three"]);
    }
  });

  it("end at one that no record could be", async () => {
    await expect(collect(linesOf(Array(6).fill(Buffer.alloc(1e6, "x"))))).rejects.toThrow(
      /longer than any record/,
    );
  });
});
