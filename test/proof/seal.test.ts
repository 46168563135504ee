import { hourMs, limits, TrajectoryError } from "@trajectory/core";
import { genesisHash } from "@trajectory/core/events";
import { checkpointKey, checkpointRowKey, partitions, sortKey } from "@trajectory/core/ledger";
import { Frontier, Histories, leafHash, leafId, openCheckpoint, Verdict } from "@trajectory/core/proof";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { counting, dyingAt, intercept } from "../support/faults.ts";
import { collect, type Deployment, newSigner, startDeployment } from "./deployment.ts";

let d: Deployment;
beforeEach(async () => {
  d = await startDeployment();
});
afterEach(() => d.close());

/** Every event of these sessions is in exactly one leaf, and every checkpoint ever signed is of this tree. */
async function expectSoundLedger(sessionIds: string[]) {
  const [entries, key] = [await d.entries(), await d.key()];
  const verdict = new Verdict("deployment");
  const histories = new Histories(verdict, true);
  const frontier = new Frontier();
  const roots = [frontier.root];
  for (const { text } of entries) {
    const leaf = histories.read(text, "A leaf");
    if (leaf.type !== "marker") histories.add(text, leaf);
    frontier.append(leafHash(text));
    roots.push(frontier.root);
  }
  expect(verdict.problems).toEqual([]);
  for (const id of sessionIds) {
    const { last, hash, body } = await d.runtime.log.head(id);
    expect(histories.sessions.get(id)).toMatchObject({
      to: { seq: last, hash },
      purged: body.kind === "tombstone",
    });
    const listed = await collect(d.ledger().leavesOf(id, { start: 0, end: entries.length }));
    expect(listed).toEqual(entries.filter(({ leaf }) => leaf.sessionId === id));
  }
  for await (const object of d.backends.checkpoints.list("")) {
    const tree = openCheckpoint(String(await d.backends.checkpoints.get(object.key)), key);
    expect(tree.root).toEqual(roots[tree.size]);
  }
  const { note, size } = await d.ledger().checkpoint();
  expect([size, String(await d.backends.checkpoints.get(checkpointKey(size)))]).toEqual([
    entries.length,
    note,
  ]);
  expect(await collect(d.runtime.catalog.unsealed())).toEqual([]);
  expect(d.telemetry.alarms()).toEqual([]);
}

async function callsOfSeal() {
  await d.stream.settled();
  const { backends, calls } = counting(d.backends);
  await d.sealWith(backends);
  return calls;
}

const names = (count: number) => Array.from({ length: count }, (_, at) => `s${at}`);

describe("a seal", () => {
  it("adds a leaf from the last sealed head to the new one, for each session that moved", async () => {
    const first = await d.write("a", 2);
    await d.write("b", 1);
    expect(await d.seal()).toMatchObject({ size: 2, sealed: 2, complete: true });
    const second = await d.write("a", 3);
    expect((await d.api.runJob("seal")).body).toMatchObject({ size: 3, sealed: 1 });

    const [one, two] = (await d.entries()).filter(({ leaf }) => leaf.sessionId === "a");
    expect(one.leaf).toMatchObject({
      from: { seq: 0, hash: genesisHash },
      to: first,
      previous: null,
      owner: "local",
    });
    expect(two.leaf).toMatchObject({ from: first, to: second, previous: leafId(one.text) });
    expect(await d.ledger().sealedHead("a")).toEqual({ ...second, sealedAt: two.leaf.time, purged: false });
    expect((await d.api.get("/v1/sessions/a")).body.sealedSeq).toBe(6);
    await expectSoundLedger(["a", "b"]);
  });

  it("starts a fork at its fork point, and a claimed fork at its first record", async () => {
    const point = await d.write("parent", 5);
    await d.write("parent", 2);
    await d.api.post("/v1/sessions/parent/fork", { afterEvent: "parent-m5", id: "fork" });
    await d.write("fork", 9);
    await d.api.append("claim", [
      { type: "session.forked", data: { parentSessionId: "parent", parentHash: point.hash } },
    ]);
    await d.seal();
    expect((await d.ledger().lastLeafOf("fork")).leaf).toMatchObject({ from: point, previous: null });
    expect((await d.ledger().lastLeafOf("claim")).leaf.from.seq).toBe(0);
    await expectSoundLedger(["parent", "fork", "claim"]);
  });

  it("seals the trail, and a purge once", async () => {
    await d.as("ci", "agent");
    const head = await d.write("a", 1);
    await d.seal();
    await d.tombstone("a");
    expect(await d.seal()).toMatchObject({ purged: 1 });
    expect(await d.seal({ sessions: ["a", "a", "unknown"] })).toMatchObject({ purged: 0, broken: [] });
    expect((await d.ledger().lastLeafOf("a")).leaf).toMatchObject({
      type: "purge",
      from: head,
      to: head,
      actor: "key:root",
    });
    await expectSoundLedger(["a", "_trail"]);
  });

  it("seals a named session that the catalog does not list", async () => {
    const head = await d.write("a", 1);
    await d.stream.settled();
    await d.runtime.catalog.markSealed("a", { seq: 99 });
    expect(await d.seal()).toMatchObject({ sealed: 0 });
    await d.seal({ sessions: ["a"] });
    expect(await d.ledger().sealedHead("a")).toMatchObject(head);
  });

  it("never lets time run back, and puts a marker after all before it", async () => {
    await d.write("a", 1);
    await d.seal();
    d.clock.advance(-hourMs);
    await d.write("a", 1);
    expect(await d.seal({ marker: true })).toMatchObject({ marker: 2 });
    const times = (await d.entries()).map(({ leaf }) => leaf.time);
    expect(times).toEqual([times[0], times[0], times[0] + 1]);
  });

  it("splits many new events into leaves of bounded size", async () => {
    for (let batch = 0; batch < 11; batch++) await d.write("long", 1000);
    await d.seal();
    expect((await d.entries()).map(({ leaf }) => leaf.to.seq)).toEqual([limits.leafEventsMax, 11_001]);
    await expectSoundLedger(["long"]);
  });

  it("costs by the sessions that changed, and writes nothing when idle", async () => {
    await d.write("busy", 1);
    await d.seal();
    await d.write("busy", 1);
    const amongFew = await callsOfSeal();
    for (const id of names(70)) await d.write(id, 1);
    await d.seal();
    await d.write("busy", 1);
    expect((await callsOfSeal()).sort()).toEqual(amongFew.sort());
    expect(new Set(await callsOfSeal())).toEqual(new Set(["ledger.get", "ledger.query", "catalog.query"]));
    await expectSoundLedger(["busy", ...names(70)]);
  });

  it("stops at its deadline, and gives every session a turn though the first stay busy", async () => {
    const ids = names(4);
    for (const _ of ids) {
      for (const id of ids) await d.write(id, 1);
      await d.stream.settled();
      const result = await d.sealWith(d.backends, { marker: true }, 0);
      expect(result).toMatchObject({ sealed: 1, complete: false, marker: undefined });
    }
    expect((await d.entries()).map(({ leaf }) => leaf.sessionId).sort()).toEqual(ids);
    await d.seal();
    await expectSoundLedger(ids);
  });

  it("seals and signs the others before it fails for a session whose storage is down", async () => {
    for (const id of ["down", "up"]) await d.write(id, 1);
    await d.stream.settled();
    const failing = intercept(d.backends, async ({ store, args }, perform) => {
      if (store === "commits" && args[0].sessionId === "down")
        throw new TrajectoryError("unavailable", "down", "Down.");
      return perform();
    });
    await expect(d.sealWith(failing)).rejects.toThrow("Down.");
    expect((await d.ledger().checkpoint()).size).toBe(1);
    await d.seal();
    await expectSoundLedger(["down", "up"]);
  });
});

describe("a sealer", () => {
  it.each(["before", "after"] as const)("may be killed %s each of its storage calls", async (when) => {
    let outcome = "killed";
    let call = 0;
    await d.key();
    while (outcome === "killed") {
      const doomed = `doomed${++call}`;
      for (const id of [doomed, "a"]) await d.write(id, 1);
      await d.seal();
      await d.tombstone(doomed);
      await d.write("a", 2);
      await d.stream.settled();
      const dying = dyingAt(d.backends, call, when);
      outcome = await dying.race(d.sealWith(dying.backends, { marker: true }));
      // Half of the time nothing moves afterwards, so that only catching up can finish the work.
      if (call % 2 === (when === "before" ? 0 : 1)) await d.write("a", 1);
      await d.seal();
      await expectSoundLedger([doomed, "a"]);
    }
    expect(call).toBeGreaterThan(25);
  });

  it("may be overtaken by another at each of its storage calls", async () => {
    for (let [pauseAt, overtaken] = [1, true]; overtaken; pauseAt++) {
      for (const id of ["a", "b"]) await d.write(id, 1);
      await d.stream.settled();
      let calls = 0;
      const slow = intercept(d.backends, async (_call, perform) => {
        if (++calls === pauseAt) await d.write("a", 1).then(() => d.seal());
        return perform();
      });
      await d.sealWith(slow);
      overtaken = calls >= pauseAt;
      await expectSoundLedger(["a", "b"]);
    }
  });

  it("may run beside others while sessions grow", async () => {
    for (let round = 0; round < 5; round++) {
      const writes = names(6).map((id) => d.write(id, 2));
      await Promise.all([...writes, d.sealWith(d.backends), d.seal({ marker: true }), d.seal()]);
    }
    await d.seal();
    await expectSoundLedger(names(6));
  });

  it("takes a put that collides with its own retry for what it is", async () => {
    await d.write("a", 1);
    await d.stream.settled();
    const twice = intercept(d.backends, async ({ method }, perform) => {
      if (method === "put" || method === "create") await perform();
      return perform();
    });
    expect(await d.sealWith(twice)).toMatchObject({ size: 1 });
    await expectSoundLedger(["a"]);
  });

  it.each([false, true])("refuses a ledger that was cut back (its own checkpoint too: %s)", async (both) => {
    await d.write("a", 1);
    await d.seal();
    const earlier = await d.backends.ledger.get(checkpointRowKey);
    await d.write("a", 1);
    await d.seal();
    await d.backends.ledger.delete({ partition: partitions.batches, sort: sortKey(1) });
    if (both) await d.backends.ledger.put({ ...earlier, version: earlier.version + 2 });
    await d.write("b", 1);
    await expect(d.seal()).rejects.toThrow(/it has 1 leaves, but 2 were signed/);
    expect(d.telemetry.alarms()).toEqual(["chain_broken"]);
  });

  it("keeps the origin, and raises the alarm, when the key has changed", async () => {
    const before = await d.key();
    await d.sealWith({ ...d.backends, signer: newSigner() }, { marker: true });
    const after = await d.key();
    expect([after.name, after.id.equals(before.id)]).toEqual([before.name, false]);
    expect(d.telemetry.alarms()).toEqual(["chain_broken"]);
  });
});
