// Checks the tree and the note verifier against published cases: `tsx scripts/vectors.ts FOLDER`.
// FOLDER holds merkle-inclusion.jsonl and merkle-consistency.jsonl, one case a line from the test data of
// github.com/transparency-dev/merkle, and signed-note.json, `{verifierKey, note}` from c2sp.org/signed-note.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  fromBase64,
  openNote,
  provesConsistency,
  provesInclusion,
  VerifierKey,
} from "@trajectory/core/proof";

interface Case {
  desc: string;
  proof: string[] | null;
  wantErr: boolean;
}

type InclusionCase = Case & { leafIdx: number; treeSize: number; root: string; leafHash: string };
type ConsistencyCase = Case & { size1: number; size2: number; root1: string; root2: string };

const folder = process.argv[2];
if (!folder) {
  console.error("Usage: tsx scripts/vectors.ts FOLDER");
  process.exit(2);
}

const read = (name: string): string => readFileSync(join(folder, name), "utf8");
const bytes = (base64: string | null): Buffer => Buffer.from(base64 ?? "", "base64");

function check<C extends Case>(name: string, cases: C[], accepts: (one: C) => boolean): void {
  const wrong = cases.filter((one) => accepts(one) === one.wantErr);
  for (const one of wrong)
    console.error(`${name}: wrongly ${one.wantErr ? "accepted" : "refused"}: ${one.desc}`);
  console.log(`${name}: ${cases.length - wrong.length} of ${cases.length} cases pass`);
  if (wrong.length > 0) process.exitCode = 1;
}

function casesIn<C>(name: string): C[] {
  const lines = read(name).trim().split("\n");
  return lines.map((line) => JSON.parse(line) as C);
}

check("inclusion", casesIn<InclusionCase>("merkle-inclusion.jsonl"), (one) => {
  const tree = { size: one.treeSize, root: bytes(one.root) };
  return provesInclusion(tree, one.leafIdx, bytes(one.leafHash), fromBase64(one.proof ?? []));
});

check("consistency", casesIn<ConsistencyCase>("merkle-consistency.jsonl"), (one) => {
  const older = { size: one.size1, root: bytes(one.root1) };
  return provesConsistency(older, { size: one.size2, root: bytes(one.root2) }, fromBase64(one.proof ?? []));
});

const { verifierKey, note } = JSON.parse(read("signed-note.json")) as { verifierKey: string; note: string };
check(
  "signed note",
  [
    { desc: "as published", note, proof: null, wantErr: false },
    { desc: "with its text changed", note: `x${note}`, proof: null, wantErr: true },
  ],
  (one) => "text" in openNote(one.note, VerifierKey.parse(verifierKey)),
);
