import { hourMs } from "@trajectory/core";
import {
  bundleFiles,
  ledgerFiles,
  recordFileContent,
  recordFilePath,
  verifyBundle,
} from "@trajectory/core/bundle";
import { type BundlePeriod, planBundle, planShards } from "@trajectory/core/exports";
import { SealClient } from "@trajectory/core/ledger";
import { readManifest, toBase64, Verdict } from "@trajectory/core/proof";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { collect, type Deployment, startDeployment } from "./deployment.ts";
import { changeRecords, type Files, fileOf, linesIn, manifestOf, signedBy } from "./downloads.ts";

let d: Deployment;
let period: BundlePeriod;
let bundle: Files;

const sources = () => ({ ledger: d.ledger(), log: d.runtime.log, telemetry: d.telemetry });
const sealer = () => new SealClient(d.runtime.jobs, "test", d.clock.now() + hourMs);

const signed = (files: Files, fields: object) => signedBy(d, files, fields);

/** With two leaves a file, so that sessions span files. */
async function makeBundle(filter: BundlePeriod) {
  const plan = await planBundle(d.ledger(), filter, (await sealer().seal({ marker: true })).marker);
  const files: Files = new Map();
  const counts = { events: 0, purged: 0, missing: 0 };
  for (let start = plan.leaves.start; start < plan.leaves.end; start += 2) {
    const part = { start, end: Math.min(start + 2, plan.leaves.end) };
    files.set(recordFilePath(part), Buffer.concat(await collect(recordFileContent(sources(), part, counts))));
  }
  for (const { path, content } of ledgerFiles(d.ledger(), plan.leaves, await d.ledger().checkpoint()))
    files.set(path, Buffer.concat(await collect(content)));
  return signed(files, { version: 1, format: "bundle", filter, sealed: plan.sealed, counts });
}

async function verify(files: Files) {
  const folder = {
    paths: new Set(files.keys()),
    async *read(path: string) {
      yield files.get(path);
    },
  };
  const [verdict, key] = [new Verdict("bundle"), await d.key()];
  await verifyBundle(verdict, folder, await readManifest(verdict, folder, key), key);
  return verdict;
}

const withRecords = (change: (line: string, record) => string | string[], files = bundle) =>
  changeRecords(files, change);
const without = (test: (record) => boolean, files = bundle) =>
  withRecords((line, record) => (test(record) ? [] : line), files);
const problemsOf = async (files: Files) => (await verify(await signed(files, manifestOf(files)))).problems;

beforeAll(async () => {
  d = await startDeployment();
  const step = async (id: string, count: number) => {
    await d.write(id, count);
    await d.seal();
    d.clock.advance(hourMs);
  };
  await step("old", 3);
  const from = d.clock.now();
  for (const id of ["first", "old", "whole", "long", "doomed", "long", "last"]) await step(id, 2);
  period = { from, to: d.clock.now(), by: "received" };
  await step("long", 2);
  await d.tombstone("doomed");
  bundle = await makeBundle(period);
});
afterAll(() => d.close());

describe("a bundle", () => {
  it("holds what was sealed in its period, and lists a later purge as a purge", async () => {
    expect(await verify(bundle)).toMatchObject({
      problems: [],
      sessions: 6,
      verifiedEvents: 16,
      purges: [{ sessionId: "doomed", actor: "key:root", seq: 3 }],
    });
    expect(manifestOf(bundle).counts).toEqual({ events: 16, purged: 3, missing: 0 });
  });

  it.each([bundleFiles.leaves, bundleFiles.removals])("names %s if it has an endless line", async (path) => {
    expect(await problemsOf(new Map([...bundle, [path, Buffer.alloc(5_000_000, "a")]]))).toMatchObject([
      { code: "unreadable", message: expect.stringContaining(path) },
    ]);
  });

  it("by the events' own time runs until now; before, in and after a period, each event is in one", async () => {
    const verified = async (filter: BundlePeriod) => {
      const verdict = await verify(await makeBundle(filter));
      expect(verdict.problems).toEqual([]);
      return verdict.verifiedEvents;
    };
    expect(await verified({ ...period, by: "event" })).toBe(18);
    expect(await verified({ to: period.from, by: "received" })).toBe(4);
    expect(await verified({ from: period.to, by: "received" })).toBe(2);
    expect(await verified({ from: period.to - 1000, to: period.to, by: "received" })).toBe(0);
    expect(await verified({})).toBe(22);
    await expect(makeBundle({ from: d.clock.now() + hourMs })).rejects.toThrow(/future/);
  });

  it("is cut into parts of bounded work that leave out no seal", async () => {
    const leaf = { type: "seal", from: { seq: 0 }, to: { seq: 10_000 }, bytes: 1 };
    const leaves = Array.from({ length: 26 }, (_, index) => ({
      index,
      leaf: index === 0 ? { type: "marker" } : leaf,
    }));
    expect(await collect(planShards(ReadableStream.from(leaves)))).toEqual([
      { start: 1, end: 11, events: 100_000 },
      { start: 11, end: 21, events: 100_000 },
      { start: 21, end: 26, events: 50_000 },
    ]);
  });
});

describe("removing from a bundle", () => {
  it.each([
    [
      "an event",
      ({ sessionId, seq }) => sessionId === "long" && seq === 2,
      "Session long, event 2: missing.",
    ],
    [
      "a session's tail",
      ({ sessionId, seq }) => sessionId === "long" && seq > 2,
      "Session long, events 3 to 5: missing, so the session's tail was cut off.",
    ],
    [
      "a whole session",
      ({ sessionId }) => sessionId === "whole",
      "Session whole, events 1 to 3: the whole session is missing.",
    ],
  ])("%s is named, whether or not the manifest is mended", async (_name, test, message) => {
    expect(await problemsOf(without(test))).toMatchObject([{ message }]);
    const { problems } = await verify(without(test));
    expect(problems[0].message).toBe(message);
    expect(problems.at(-1).code).toBe("file_changed");
  });

  it.each([
    ["start", "first", (span) => ({ ...span, start: span.start + 2 }), (lines) => lines.slice(2)],
    ["end", "last", (span) => ({ ...span, end: span.end - 2 }), (lines) => lines.slice(0, -2)],
  ])(
    "the %s of the period is named, even with a true proof of what is left",
    async (end, id, narrow, cut) => {
      const expected = {
        code: `period_${end}_missing`,
        message: expect.stringContaining(`The ${end} of the period is missing`),
      };
      const files = without(({ sessionId }) => sessionId === id);
      expect(await problemsOf(files)).toMatchObject([expected, { code: "session_missing", sessionId: id }]);

      files.set(bundleFiles.leaves, fileOf(cut(linesIn(files.get(bundleFiles.leaves)))));
      expect(await problemsOf(files)).toMatchObject([expected, { code: "not_in_ledger" }]);

      const span = narrow(JSON.parse(String(files.get(bundleFiles.proof))));
      const { left, right } = await d.ledger().rangeProof(span, Number(linesIn(files.get("checkpoint"))[1]));
      files.set(
        bundleFiles.proof,
        Buffer.from(JSON.stringify({ ...span, left: toBase64(left), right: toBase64(right) })),
      );
      expect(await problemsOf(files)).toMatchObject([expected]);
    },
  );

  it("a session along with its leaf breaks the proof", async () => {
    const files = without(({ sessionId }) => sessionId === "whole");
    files.set(
      bundleFiles.leaves,
      fileOf(linesIn(files.get(bundleFiles.leaves)).filter((line) => !line.includes('"whole"'))),
    );
    expect(await problemsOf(files)).toMatchObject([
      { message: expect.stringContaining("1 of its 9 leaves are missing") },
    ]);
  });

  it("a file of records names what was in it", async () => {
    const files = new Map(bundle);
    files.delete(recordFilePath({ start: 3, end: 5 }));
    expect((await verify(files)).problems).toMatchObject([
      { code: "events_missing", sessionId: "long", first: 1, last: 3 },
      { code: "session_missing", sessionId: "whole" },
      { code: "file_missing" },
    ]);
  });

  it("a session is not excused by a purge that the ledger lacks", async () => {
    const files = without(({ sessionId }) => sessionId === "whole");
    files.set(
      bundleFiles.removals,
      Buffer.from(String(files.get(bundleFiles.removals)).replace("doomed", "whole")),
    );
    const problems = await problemsOf(files);
    expect(problems.map(({ code, sessionId }) => sessionId ?? code)).toEqual([
      "not_in_ledger",
      "whole",
      "doomed",
    ]);
  });
});

describe("a bundle also fails", () => {
  it.each([
    ["events_changed", (line) => line.replace('"content":"whole-m1', '"content":"other')],
    [
      "events_added",
      (line, { id }) => (id === "whole-m1" ? [line, line.replaceAll("whole", "forged")] : line),
    ],
    ["events_reordered", (line, { id }) => (id === "whole-m1" ? [line, line] : line)],
    ["unreadable", (line, { id }) => (id === "whole-m1" ? [line, "{}"] : line)],
  ])("with %s", async (code, change) => {
    expect(await problemsOf(withRecords(change))).toMatchObject([{ code }]);
  });

  it("with a narrowed period, a file cut short, or records beside it", async () => {
    const codes = async (path, bytes) =>
      (await verify(new Map([...bundle, [path, bytes]]))).problems.map(({ code }) => code);
    const manifest = manifestOf(bundle);
    manifest.sealed.to -= 1;
    expect(await codes("manifest.json", Buffer.from(JSON.stringify(manifest)))).toEqual(["bad_signature"]);
    const part = recordFilePath({ start: 3, end: 5 });
    expect(await codes(part, bundle.get(part).subarray(0, 40))).toContain("unreadable");
    expect(await codes("more.jsonl", Buffer.from("{}\n"))).toEqual(["file_added"]);
  });
});

describe("writing a part", () => {
  const write = async (id: string, counts = { events: 0, purged: 0, missing: 0 }) => {
    const { index } = (await d.entries()).find(({ leaf }) => leaf.sessionId === id);
    await collect(recordFileContent(sources(), { start: index, end: index + 1 }, counts));
    return counts;
  };

  it("waits until a purge is in the signed ledger", async () => {
    await d.tombstone("last");
    await expect(write("last")).rejects.toMatchObject({ kind: "unavailable", code: "purge_under_way" });
    await d.seal();
    expect(await write("last")).toMatchObject({ purged: 3 });
  });

  it("goes on past a block, with records that a gzip reader gets whole", async () => {
    const events = Array.from({ length: 3 }, () => ({
      type: "user.message",
      data: { content: "x y ".repeat(200_000) },
    }));
    await d.api.append("large", events);
    await d.seal();
    const from = (await d.ledger().sealedHead("large")).sealedAt;
    expect(await verify(await makeBundle({ from }))).toMatchObject({ problems: [], verifiedEvents: 4 });
  });

  it("counts what the log has lost, and raises the alarm", async () => {
    await d.backends.commitEraser.delete("first", 1);
    expect(await write("first")).toMatchObject({ events: 0, missing: 3 });
    expect(d.telemetry.alarms()).toEqual(["chain_broken"]);
  });
});
