// verify.py and the command get the same good and forged downloads, and must give the same answer.
import { execFileSync } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { hourMs } from "@trajectory/core";
import { zipOf } from "@trajectory/core/bundle";
import { LogRecord, stubOf } from "@trajectory/core/events";
import { signNote, type VerifierKey } from "@trajectory/core/proof";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { collect, type Deployment, newSigner, startDeployment } from "../proof/deployment.ts";
import {
  changeFile,
  changeRecords,
  erase,
  exportBundle,
  type Files,
  manifestOf,
  signedBy,
  writeFolder,
} from "../proof/downloads.ts";
import { runCommand } from "../support/command.ts";
import { python, runScript } from "./verify-script.ts";

let d: Deployment;
let key: VerifierKey;
let made = 0;
/** `early` and `middle` are bundles of one period, from before and after an erasure in it. `all` has no end. */
const good: Record<string, Files> = {};
let storedZip: Buffer;

const newPath = (suffix = "") => join(d.data, `download${made++}${suffix}`);

async function pull(id: string): Promise<Files> {
  const output = newPath();
  await runCommand(["session", "pull", id, "--url", d.url, "--output", output]);
  const read = async (name: string) => [name, await readFile(join(output, id, name))] as const;
  return new Map([await read("events.log"), await read("metadata.json")]);
}

/** What both say: the counts if the download passes, and if not the command's first problem. */
async function agreedOn(path: string) {
  const [ours, theirs] = await Promise.all([
    runCommand(["verify", path, "--verifier-key", String(key), "--json"]),
    runScript(path, key),
  ]);
  expect(theirs.status, `${theirs.said}\n${ours.stdout}${ours.stderr}`).toBe(ours.code);
  expect(theirs.said).toMatch(/^(OK|FAILED): /);
  if (!ours.stdout) return ours.stderr;
  const { ok, problems, verifiedEvents, erasedEvents, erasures } = JSON.parse(ours.stdout);
  if (!ok) return problems[0].code;
  expect(theirs.said).toContain(` ${verifiedEvents} events verified`);
  expect(theirs.said.match(/^Erased: /gm)?.length ?? 0).toBe(erasures.length);
  return `ok, ${erasedEvents} erased`;
}

beforeAll(async () => {
  d = await startDeployment();
  key = await d.key();
  const step = async (...ids: string[]) => {
    for (const id of ids) await d.write(id, 3);
    await d.seal();
    d.clock.advance(hourMs);
  };
  await step("a", "old");
  const from = d.clock.now();
  await step("a", "b", "doomed");
  await step("a", "b");
  const period = { from, to: d.clock.now(), by: "received" };
  await d.api.post("/v1/sessions/a/fork", { afterEvent: "a-m6", id: "older-fork" });
  await step("b");
  good.early = (await exportBundle(d, period)).files;
  good.pulledEarly = await pull("a");

  await d.tombstone("doomed");
  await erase(d, "a", ["a-m4", "a-m5"]);
  await erase(d, "old", ["old-m1"]);
  await d.api.post("/v1/sessions/a/fork", { afterEvent: "a-m4", id: "newer-fork" });
  await d.seal({ sessions: ["doomed"] });
  good.middle = (await exportBundle(d, period)).files;
  ({ files: good.all, zip: storedZip } = await exportBundle(d));
  for (const id of ["a", "b", "older-fork", "newer-fork"]) good[id] = await pull(id);
});
afterAll(() => d.close());

it.each([
  ["early", 0],
  ["middle", 2],
  ["all", 3],
  ["pulledEarly", 0],
  ["a", 2],
  ["older-fork", 2],
  ["newer-fork", 1],
])("both pass the download %s, with %d stubs", async (name, stubs) => {
  expect(await agreedOn(await writeFolder(newPath(), good[name]))).toBe(`ok, ${stubs} erased`);
});

const at = (id: string, change: (line: string, record) => string | string[]) => (files: Files) =>
  changeRecords(files, (line, record) => (record.id === id ? change(line, record) : line));
const asStub = (line: string, { seq }) => stubOf(new LogRecord(seq, Buffer.from(line))).text;
const inFile = (path: string, from: string | RegExp, to: string) => (files: Files) =>
  changeFile(files, path, (text) => text.replace(from, to));
const otherActor = (line: string) => line.replace('"actor":"', '"actor":"x');
const [leaves, removals] = ["ledger/leaves.ndjson", "ledger/purges.ndjson"];

describe("a bundle that the service's own key has signed again", () => {
  it.each([
    ["a changed record", at("b-m2", otherActor), "events_changed"],
    ["a missing record", at("b-m2", () => []), "events_missing"],
    ["a repeated record", at("b-m6", (line) => [line, line]), "events_reordered"],
    ["a stub whose seq only another session's leaf erased", at("b-m4", asStub), "stub_unordered"],
    ["such a stub beside ordered ones", at("a-m6", asStub), "stub_unordered"],
    ["a changed stub", at("a-m4", otherActor), "stub_changed"],
    ["a stub that was left out", at("a-m4", () => []), "events_missing"],
    [
      "a stub moved to the next record",
      at("a-m4", (line) => line.replace('"seq":5', '"seq":6')),
      "events_reordered",
    ],
    [
      "a stub moved to another session",
      at("a-m4", (line) => line.replace('"sessionId":"a"', '"sessionId":"b"')),
      "events_reordered",
    ],
    ["its erase leaf withheld", inFile(removals, /.*\\"erase\\".*\n/, ""), "stub_unordered"],
    ["another reason in its erase leaf", inFile(removals, "its subject", "a court"), "not_in_ledger"],
    ["its purge leaf withheld", inFile(removals, /.*\\"purge\\".*\n/, ""), "session_missing"],
    ["a changed leaf", inFile(leaves, '"owner":"', '"owner":"x'), "not_in_ledger"],
    ["no first leaf", inFile(leaves, /.*\n/, ""), "period_start_missing"],
    ["no last leaf", inFile(leaves, /.*\n$/, ""), "period_end_missing"],
    [
      "a longer period claimed",
      inFile("manifest.json", /("sealed": \{\s+"from": )\d+/, "$10"),
      "period_start_missing",
    ],
    [
      "a session that could not be sealed",
      inFile("manifest.json", '"count": 0', '"count": 1'),
      "session_unsealable",
    ],
  ])("fails both with %s", async (_, forge, code) => {
    expect(await agreedOn(await writeFolder(newPath(), await signedBy(d, forge(good.middle))))).toBe(code);
  });

  it("passes both if nothing else was changed", async () => {
    expect(await agreedOn(await writeFolder(newPath(), await signedBy(d, good.middle)))).toBe("ok, 2 erased");
  });

  it("fails the command with a false cover sheet, which the script says that it did not check", async () => {
    const forged = await signedBy(d, inFile("cover.html", "its subject", "a court")(good.middle));
    const folder = await writeFolder(newPath(), forged);
    expect(await runCommand(["verify", folder, "--verifier-key", String(key)])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("cover.html is not the sheet"),
    });
    expect((await runScript(folder, key)).said).toMatch(/Not checked: .*cover\.html/);
  });
});

it.each([
  ["a changed cover sheet", inFile("cover.html", "its subject", "a court"), "file_changed"],
  ["a changed manifest", inFile("manifest.json", '"actor": "', '"actor": "x'), "bad_signature"],
  ["an added file", inFile("notes.txt", /^/, "mine"), "file_added"],
  ["no checkpoint", (files) => new Map([...files].filter(([path]) => path !== "checkpoint")), "file_missing"],
  [
    "another key's checkpoint",
    async (files) => {
      const note = await signNote(`${String(files.get("checkpoint")).split("\n\n")[0]}\n`, key, newSigner());
      return signedBy(
        d,
        changeFile(files, "checkpoint", () => note),
        manifestOf(files),
      );
    },
    "bad_signature",
  ],
])("both fail a bundle with %s", async (_, forge, code) => {
  expect(await agreedOn(await writeFolder(newPath(), await forge(good.all)))).toBe(code);
});

describe("a pulled session", () => {
  const proofOf = (files: Files) => JSON.parse(String(files.get("metadata.json"))).proof;
  const withProof = (change: (proof) => object) => (files: Files) =>
    changeFile(files, "metadata.json", (text) =>
      JSON.stringify({ ...JSON.parse(text), proof: change(proofOf(files)) }),
    );
  const isErase = (leaf: string) => JSON.parse(leaf).type === "erase";
  const withErasure = (leaf: () => string[]) =>
    withProof((proof) => ({
      ...proof,
      leaves: proof.leaves.flatMap((own) => (isErase(own) ? leaf() : own)),
    }));

  it.each([
    ["a stub that no leaf ordered", "b", at("b-m2", asStub), "stub_unordered"],
    ["a changed stub", "a", at("a-m4", otherActor), "stub_changed"],
    ["an inherited stub that no leaf ordered", "older-fork", at("a-m1", asStub), "stub_unordered"],
    ["its erase leaf withheld", "a", withErasure(() => []), "leaves_unlinked"],
    [
      "its parent's erase leaf for its own",
      "older-fork",
      withErasure(() => proofOf(good.a).leaves.filter(isErase)),
      "wrong_session",
    ],
    ["an order that is not sealed", "a", withProof(() => proofOf(good.pulledEarly)), "erasure_pending"],
  ])("fails both with %s", async (_, name, forge, code) => {
    expect(await agreedOn(await writeFolder(newPath(), forge(good[name])))).toBe(code);
  });
});

describe("a zip", () => {
  async function saved(bytes: Buffer) {
    const path = newPath(".zip");
    await writeFile(path, bytes);
    return path;
  }
  async function zipped(files: [string, Buffer][]) {
    const entries = files.map(([path, bytes]) => ({ path, content: new Blob([bytes]).stream() }));
    return saved(Buffer.concat(await collect(zipOf(entries, Date.now()))));
  }
  const extra = Buffer.from("mine");

  it("passes both as the service stores it", async () => {
    expect(await agreedOn(await saved(storedZip))).toBe("ok, 3 erased");
  });

  it("passes both when a file manager has packed it again, compressed and under a top folder", async () => {
    const left = ["Q1 ação/.DS_Store", "__MACOSX/._Q1 ação", "__MACOSX/Q1 ação/._checkpoint"];
    const cwd = await writeFolder(newPath(), [
      ...[...good.all].map(([path, bytes]) => [`Q1 ação/${path}`, bytes]),
      ...left.map((path) => [path, extra]),
    ]);
    execFileSync(python, ["-m", "zipfile", "-c", "Q1.ZIP", "Q1 ação", "__MACOSX"], { cwd });
    expect(await agreedOn(join(cwd, "Q1.ZIP"))).toBe("ok, 3 erased");
  });

  it.each([
    ["cover.html", /holds cover\.html twice/],
    ["notes.txt", /file_added/],
    ["../notes.txt", /invalid relative path/],
    ["/notes.txt", /absolute path/],
  ])("fails both with a further entry %s", async (path, problem) => {
    expect(await agreedOn(await zipped([[path, extra], ...good.all]))).toMatch(problem);
  });

  it("fails both if it is cut short, or an entry has another name in front of its data", async () => {
    expect(await agreedOn(await saved(storedZip.subarray(0, -100)))).toMatch(/cannot be verified as a zip/);
    const renamed = Buffer.from(storedZip);
    renamed.write("../", renamed.indexOf("cover.html"));
    expect(await agreedOn(await saved(renamed))).toMatch(/two names/);
  });
});
