import { Ledger, LedgerWriter } from "@trajectory/core/ledger";
import {
  Frontier,
  fromBase64,
  leafHash,
  openCheckpoint,
  provesConsistency,
  provesInclusion,
  RangeCheck,
} from "@trajectory/core/proof";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { counting } from "../support/faults.ts";
import { collect, type Deployment, startDeployment } from "./deployment.ts";

describe("a ledger of many batches", () => {
  let d: Deployment;
  let entries = [];
  const trees = [];
  beforeAll(async () => {
    d = await startDeployment();
    const writer = await LedgerWriter.open(d.backends);
    for (let batch = 0; batch < 120; batch++) {
      d.clock.advance(1000);
      await writer.append(Array(1 + ((batch * 7) % 19)).fill({ type: "marker" }));
    }
    await writer.sign();
    entries = await d.entries();
    const frontier = new Frontier();
    for (const { text } of entries) {
      frontier.append(leafHash(text));
      trees[frontier.size] = { size: frontier.size, root: frontier.root };
    }
  });
  afterAll(() => d.close());

  const pairs = [
    [0, 1],
    [0, 1024],
    [3, 4],
    [511, 513],
    [512, 1024],
    [700, 1111],
    [1110, 1111],
  ];

  it.each(pairs)("proves leaf %i, growth and ranges at size %i", async (index, size) => {
    const proofAt = async (path) =>
      fromBase64((await d.api.get(`/v1/ledger/${path}&size=${size}`)).body.proof);
    const leaf = leafHash(entries[index].text);
    expect(provesInclusion(trees[size], index, leaf, await proofAt(`inclusion?index=${index}`))).toBe(true);
    expect(
      provesConsistency(trees[index + 1], trees[size], await proofAt(`consistency?from=${index + 1}`)),
    ).toBe(true);
    const span = { start: index, end: Math.min(size, index + 50) };
    const range = new RangeCheck(index, await d.ledger().rangeProof(span, size));
    for (const { text } of await collect(d.ledger().leaves(span))) range.add(leafHash(text));
    expect(range.proves(trees[size])).toBe(true);
  });

  it("proves a leaf, and finds a time, in a logarithmic number of reads", async () => {
    for (const { index, leaf } of entries.filter((_, at) => at % 97 === 0)) {
      const { backends, calls } = counting(d.backends);
      await new Ledger(backends.ledger).inclusionProof(index, entries.length);
      expect(calls.splice(0).length).toBeLessThanOrEqual(12);
      expect(await new Ledger(backends.ledger).firstAt(leaf.time, entries.length)).toBe(index);
      expect(calls.length).toBeLessThanOrEqual(12);
    }
    expect(await d.ledger().spanOfPeriod(0, 8e15, 500)).toEqual({ start: 0, end: 500 });
  });

  it("serves its leaves in pages, and its checkpoint as text", async () => {
    const served = await d.api.all("/v1/ledger/leaves?start=5&limit=400", "leaves");
    expect(served).toEqual(entries.slice(5).map(({ index, text }) => ({ index, leaf: text })));
    expect(openCheckpoint((await d.api.get("/v1/ledger/checkpoint")).text, await d.key())).toEqual(
      trees.at(-1),
    );
  });

  it.each([
    "inclusion?index=5&size=5",
    "inclusion?index=0&size=99999",
    "consistency?from=6&size=5",
    "leaves?start=x",
  ])("refuses %s", async (path) => {
    expect((await d.api.get(`/v1/ledger/${path}`)).body).toMatchObject({
      status: 400,
      code: "invalid_request",
    });
  });
});

it("gives each new deployment a key of its own at once, and shows a proof only to the session's readers", async () => {
  const [d, other] = await Promise.all([startDeployment({ auth: true }), startDeployment()]);
  try {
    const key = await d.key();
    expect(key.name).not.toBe((await other.key()).name);
    const [owner, stranger, auditor] = [
      await d.as("a", "agent"),
      await d.as("b", "agent"),
      await d.as("c", "auditor"),
    ];
    const { head } = (await owner.append("own", [{ type: "user.message" }])).body;
    expect((await owner.get("/v1/sessions/own/proof")).body).toMatchObject({ sealed: null, size: 0 });
    await d.seal();
    expect(await d.key()).toEqual(key);
    expect((await owner.get("/v1/sessions/own/proof")).body).toMatchObject({ sealed: head, purged: false });

    const statuses = (path) =>
      Promise.all([owner, stranger, auditor].map(async (one) => (await one.get(path)).status));
    expect(await statuses("/v1/sessions/own/proof")).toEqual([200, 404, 200]);
    expect(await statuses("/v1/sessions/own/leaves")).toEqual([200, 404, 200]);
    expect(await statuses("/v1/sessions/_trail/proof")).toEqual([404, 404, 200]);
    expect(await statuses("/v1/ledger/leaves")).toEqual([403, 403, 200]);
  } finally {
    await Promise.all([d.close(), other.close()]);
  }
});
