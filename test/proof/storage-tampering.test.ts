import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { genesisHash, LogRecord } from "@trajectory/core/events";
import { checkpointKey, checkpointRowKey, partitions, sortKey } from "@trajectory/core/ledger";
import { encodeInline, encodePack, extendChain } from "@trajectory/core/log";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { runCommand } from "../support/command.ts";
import { collect, type Deployment, newSigner, startDeployment } from "./deployment.ts";

// Whoever administers the account can write to its tables and buckets, and knows how to mend the hashes.

let d: Deployment;
let key: string;
beforeEach(async () => {
  d = await startDeployment();
  await d.write("bystander", 2);
  // The victim's commits and leaves both hold events 1 to 4, 5 to 8 and 9 to 12.
  for (const count of [3, 4, 4]) {
    await d.write("victim", count);
    await d.seal();
  }
  key = String(await d.key());
});
afterEach(() => d.close());

const stateFile = () => join(d.data, "last-checkpoint");

async function verify(...args: string[]) {
  const { code, stdout, stderr } = await runCommand([
    "verify",
    "--verifier-key",
    key,
    "--state",
    stateFile(),
    "--url",
    d.url,
    "--json",
    ...args,
  ]);
  if (!stdout) throw new Error(stderr);
  return { code, ...JSON.parse(stdout) };
}

const commitsOf = async () => (await d.backends.commits.query({ sessionId: "victim" })).commits;

/** Stores the victim again with other lines: all in the table, or all but the last commit in a segment. */
async function rewrite(place: string, change: (lines: string[]) => string[]) {
  const { log, layout } = d.runtime;
  const commits = await commitsOf();
  const head = commits.at(-1);
  const lines = change((await collect(log.records(head))).flat().map(({ text }) => text));
  const records = lines.map((line, at) => new LogRecord(at + 1, Buffer.from(line)));
  for (const { first } of commits) await d.backends.commitEraser.delete("victim", first);
  const rolled = place === "a segment" ? Math.max(0, records.length - 1) : 0;
  if (rolled > 0) {
    const range = { first: 1, last: rolled };
    const packed = records.slice(0, rolled);
    const content = { ...range, sessionId: "victim", previousHash: genesisHash, level: 1 };
    const pack = encodePack({ ...content, hash: extendChain(genesisHash, packed), records: [packed] });
    await d.backends.data.create(layout.segment("victim", range, false), pack);
  }
  if (records.length === 0) return;
  const body = { kind: "inline", bytes: encodeInline(records.slice(rolled)) };
  await d.backends.commits.put({
    ...head,
    first: rolled + 1,
    last: records.length,
    hash: extendChain(genesisHash, records),
    body,
  });
}

const renumbered = (lines: string[]) => lines.map((line, at) => line.replace(/\d+/, String(at + 1)));
const edit = (lines: string[]) => lines.with(5, lines[5].replace('"content":"', '"content":"not '));

const tamperings = [
  ["editing", edit, { code: "events_changed", first: 5, last: 8 }],
  ["dropping", (lines) => renumbered(lines.toSpliced(5, 1)), { code: "events_changed", first: 5, last: 8 }],
  [
    "reordering",
    (lines) => renumbered(lines.toSpliced(5, 2, lines[6], lines[5])),
    { code: "events_changed", first: 5, last: 8 },
  ],
  ["truncating", (lines) => lines.slice(0, 8), { code: "tail_missing", first: 9, last: 12 }],
  ["deleting the session", () => [], { code: "session_missing", first: 1, last: 12 }],
] as const;

describe.each(["the table", "a segment"])("in %s", (place) => {
  it("moving the records is no damage", async () => {
    await rewrite(place, (lines) => lines);
    await d.write("late", 1);
    expect(await verify()).toMatchObject({ code: 0, sessions: 2, verifiedEvents: 15, unsealedEvents: 2 });
  });

  it.each(tamperings)("%s is named, and the sealer goes on with the rest", async (_name, change, problem) => {
    await rewrite(place, change);
    for (const verdict of await Promise.all([verify(), verify("--session", "victim")])) {
      expect(verdict.code).toBe(1);
      expect(verdict.problems).toContainEqual(expect.objectContaining({ sessionId: "victim", ...problem }));
      expect(verdict.problems.filter(({ sessionId }) => sessionId !== "victim")).toEqual([]);
    }
    const head = await d.write("bystander", 1);
    expect(await d.seal({ sessions: ["victim"] })).toMatchObject({ broken: ["victim"] });
    expect(await d.ledger().sealedHead("bystander")).toMatchObject(head);
    expect(d.telemetry.lines).toContainEqual(
      expect.objectContaining({ message: "chain_broken", sessionId: "victim" }),
    );
  });

  it("editing and sealing anew with another key is refused", async () => {
    await rewrite(place, edit);
    await forgetLeavesFrom(0);
    await d.sealWith({ ...d.backends, signer: newSigner() }, { sessions: ["victim", "bystander"] });
    expect(await verify()).toMatchObject({
      code: 1,
      verifiedEvents: 0,
      problems: [{ code: "bad_signature" }],
    });
    expect(existsSync(stateFile())).toBe(false);
  });
});

async function forgetPointersFrom(start: number) {
  for (const { index, leaf } of (await d.entries()).slice(start))
    await d.backends.ledger.delete({ partition: partitions.session(leaf.sessionId), sort: sortKey(index) });
}

async function forgetLeavesFrom(start: number) {
  await forgetPointersFrom(start);
  for (const { index } of (await d.entries()).slice(start)) {
    await d.backends.ledger.delete({ partition: partitions.batches, sort: sortKey(index) });
    await d.backends.checkpoints.delete(checkpointKey(index + 1));
  }
  await d.backends.ledger.delete(checkpointRowKey);
}

it("a commit that is simply gone is named", async () => {
  await d.backends.commitEraser.delete("victim", 5);
  expect((await verify()).problems).toMatchObject([
    { code: "unreadable", sessionId: "victim", first: 5, last: 8 },
  ]);
});

it("new records that do not lead to their stored hash are not sealed", async () => {
  const head = (await commitsOf()).at(-1);
  await d.write("victim", 1);
  await d.stream.settled();
  const added = (await commitsOf()).at(-1);
  await d.backends.commitEraser.delete("victim", added.first);
  await d.backends.commits.put({ ...added, hash: head.hash });
  expect(await d.seal()).toMatchObject({ broken: ["victim"], sealed: 0 });
});

it("history that is signed again with the real key differs from the remembered checkpoint", async () => {
  expect((await verify()).code).toBe(0);
  await d.write("bystander", 1);
  await d.seal();
  expect((await verify("--session", "victim")).proven).toContainEqual(
    expect.stringMatching(/only grew.* 4 leaves to [5-9]/),
  );
  const remembered = await readFile(stateFile(), "utf8");

  await rewrite("the table", edit);
  await forgetLeavesFrom(2);
  await d.seal({ sessions: ["victim", "bystander"] });
  expect((await verify()).problems).toMatchObject([{ code: "ledger_rewritten" }]);
  for (let grown = 0; grown < 3; grown++) await d.seal({ marker: true });
  expect((await verify()).problems).toMatchObject([{ code: "ledger_rewritten" }]);
  expect(await readFile(stateFile(), "utf8")).toBe(remembered);
});

it("hiding a session's last leaf along with its tail shows in the whole ledger", async () => {
  await rewrite("the table", (lines) => lines.slice(0, 8));
  await forgetPointersFrom(3);
  const { problems } = await verify();
  expect(problems).toMatchObject([{ code: "leaves_hidden" }, { code: "tail_missing", first: 9, last: 12 }]);
});

it("a purge passes only once the ledger has it", async () => {
  await d.tombstone("victim");
  expect((await verify()).problems).toMatchObject([{ code: "purge_unsealed", sessionId: "victim" }]);
  await d.seal();
  expect(await verify()).toMatchObject({
    code: 0,
    purges: [{ sessionId: "victim", seq: 12 }],
  });
});
