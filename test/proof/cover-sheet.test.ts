import { hash } from "node:crypto";
import { coverSheet, coverVersion } from "@trajectory/core/bundle";
import { expect, it } from "vitest";

const markup = `<script>alert("x")</script>&'\u202e`;
const start = Date.UTC(2026, 0, 1);
const head = (seq: number) => ({ seq, hash: "" });
const history = (project: string, from: number, to: number, rest = {}) => ({
  access: { project, owner: "key:ci" },
  from: head(from),
  to: head(to),
  lastLeafId: "",
  purged: false,
  erasures: [],
  ...rest,
});
const erasure = { sessionId: "a", erasedAt: start + 5, actor: markup, reason: markup, seqs: [2, 11, 12] };

/** Every part that a sheet can have. */
const full = coverSheet({
  manifest: {
    id: "exp_1",
    actor: markup,
    createdAt: start + 9,
    filter: { from: start + 1, to: null, by: "event" },
    unsealable: { count: 2, sessions: ["broken"] },
    counts: { missing: 3 },
  },
  sealed: { from: start, to: start + 9 },
  sessions: new Map([
    ["a", history(markup, 10, 2010, { erasures: [{ records: erasure.seqs.map((seq) => ({ seq })) }] })],
    ["doomed", history("web", 0, 7, { purged: true })],
    ["_trail", history("_service", 0, 4)],
  ]),
  found: {
    checkpoint: { origin: "trajectory/0", size: 12, root: "cm9vdA==" },
    erasures: [erasure],
    erasureCount: 1001,
    purges: [{ sessionId: "doomed", purgedAt: start + 7, actor: markup, seq: 8, sealedSeq: 7 }],
    purgeCount: 1,
  },
});
const empty = coverSheet({
  manifest: { filter: { to: start, by: "received" } },
  sealed: { from: 0, to: start },
  sessions: new Map(),
  found: { checkpoint: null, erasures: [], erasureCount: 0, purges: [], purgeCount: 0 },
});
const text = full.replace(/<[^>]*>/g, " ").replace(/ +/g, " ");

it("adds up the leaves, and counts as erased only the period's own events", () => {
  expect(text).toContain("All 3 2,011 2,002 2 7");
  expect(text).toContain("Project web 1 7 0 0 7");
  expect(text).toMatch(/a 2, 11–12 [\s\S]*And 1,000 more/);
});

it("says first that a bundle is incomplete", () => {
  expect(text).toMatch(/will not verify[\s\S]*lost 3 sealed events[\s\S]*broken and more[\s\S]*Totals/);
  expect(empty).not.toContain("incomplete");
});

it("says that verify.py does not check it", () => {
  expect(text).toMatch(/verify\.py[^<]*but not what this sheet says/);
});

it("keeps users' text as text, and loads nothing", () => {
  expect(full).not.toMatch(/<script|\u202e|src=|href="[^#]|url\(/);
  expect(full.split("&#60;script&#62;alert(&#34;x&#34;)&#60;/script&#62;&#38;&#39;\\u202e")).toHaveLength(6);
});

// A verifier compares a shipped sheet with its own, so the bundles that are out there fail if these bytes change.
it("is fixed byte for byte within its version", () => {
  expect([coverVersion, hash("sha256", full + empty)]).toEqual([
    1,
    "23aa4cee610dbfed794437fd883451c5d942256624b687d13e3316bf1de3af22",
  ]);
});
