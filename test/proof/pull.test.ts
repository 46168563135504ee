import { cp, mkdir, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { signNote, VerifierKey } from "@trajectory/core/proof";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { hashOfLines } from "../support/api.ts";
import { runCommand } from "../support/command.ts";
import { removeFolder, temporaryFolder } from "../support/server.ts";
import { type Deployment, newSigner, startDeployment } from "./deployment.ts";

let d: Deployment;
let work: string;
let key: string;
let copies = 0;

const run = (...args: string[]) =>
  runCommand(args, { cwd: work, env: { TRAJECTORY_URL: d.url, XDG_STATE_HOME: work } });

async function verify(path: string, ...args: string[]) {
  const { code, stdout, stderr } = await run("verify", path, "--verifier-key", key, "--json", ...args);
  if (!stdout) throw new Error(stderr);
  return { code, ...JSON.parse(stdout) };
}

beforeAll(async () => {
  [d, work] = await Promise.all([startDeployment(), temporaryFolder()]);
  key = (await run("ledger", "key")).stdout.trim();
  await d.write("other", 11);
  // Leaves hold events 1 to 4, 5 to 8 and 9 to 12, and 13 and 14 are unsealed.
  for (const count of [3, 4, 4]) {
    if (await d.ledger().sealedHead("s")) await run("session", "pull", "s", "--output", "earlier");
    await d.write("s", count);
    await d.seal();
  }
  await d.write("s", 2);
  await d.stream.settled();
  await Promise.all(["s", "other"].map((id) => run("session", "pull", id)));
});
afterAll(() => Promise.all([d.close(), removeFolder(work)]));

/** A copy of the pulled session. `change` may also edit its metadata. */
async function tampered(change: (lines: string[], metadata) => string[] | Promise<string[]>, id = "s") {
  const folder = join(work, `copy${copies++}`);
  await cp(join(work, id), folder, { recursive: true });
  const metadata = JSON.parse(await readFile(join(folder, "metadata.json"), "utf8"));
  const lines = await change(
    (await readFile(join(folder, "events.log"), "utf8")).split("\n").slice(0, -1),
    metadata,
  );
  await writeFile(join(folder, "events.log"), lines.map((line) => `${line}\n`).join(""));
  await writeFile(join(folder, "metadata.json"), JSON.stringify(metadata));
  return folder;
}

const headOf = (lines: string[]) => ({ seq: lines.length, hash: hashOfLines(`${lines.join("\n")}\n`) });
const edited = (lines: string[], at: number) =>
  lines.with(at, lines[at].replace('"content":"', '"content":"not '));

describe("session pull", () => {
  it("writes the exact records, the snapshots and the metadata", async () => {
    expect((await readdir(join(work, "s"))).sort()).toEqual(["events.log", "metadata.json", "snapshots"]);
    expect(await readFile(join(work, "s/events.log"), "utf8")).toBe(
      (await d.api.get("/v1/sessions/s/export?format=jsonl")).text,
    );
    expect(JSON.parse(await readFile(join(work, "s/snapshots/000000000010.json"), "utf8"))).toMatchObject({
      seq: 10,
    });
    expect(JSON.parse(await readFile(join(work, "s/metadata.json"), "utf8"))).toMatchObject({
      id: "s",
      sealedSeq: 12,
    });
  });

  it("is consistent while the session is appended to and sealed", async () => {
    await d.write("busy", 1);
    await d.seal();
    let pulling = true;
    const pulled = run("session", "pull", "busy").finally(() => {
      pulling = false;
    });
    for (let round = 0; pulling && round < 2000; round++)
      await d.write("busy", 1).then(() => round % 5 || d.seal());
    expect((await pulled).code).toBe(0);
    expect(await verify("busy")).toMatchObject({ code: 0 });
  });

  it("leaves a folder of other files alone, and nothing behind when it fails", async () => {
    await mkdir(join(work, "mine/s/snapshots"), { recursive: true });
    expect(await run("session", "pull", "s", "--output", "mine")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/holds other files/),
    });
    expect((await run("session", "pull", "unknown", "--output", "mine")).code).toBe(1);
    expect(await readdir(join(work, "mine"), { recursive: true })).toEqual(["s", join("s", "snapshots")]);
  });
});

describe("verify on a pulled session", () => {
  it("needs no service, and tells sealed from unsealed", async () => {
    const { code, stdout } = await runCommand(["verify", "s", "--verifier-key", key], {
      cwd: work,
      env: { TRAJECTORY_URL: "not a URL" },
    });
    expect(code).toBe(0);
    expect(stdout).toMatch(/^OK: 12 events verified in 1 session; 2 events unsealed/);
    expect(stdout).toMatch(/Not proven:\n {2}- Unsealed: events 13 to 14/);
    expect(await verify("s/events.log", "--require-sealed")).toMatchObject({
      code: 1,
      problems: [{ code: "unsealed" }],
    });
  });

  it("proves a fork's inherited events after its parent is purged", async () => {
    await d.write("parent", 4);
    await d.api.post("/v1/sessions/parent/fork", { afterEvent: "parent-m2", id: "fork" });
    await d.seal();
    await d.tombstone("parent");
    await run("session", "pull", "fork");
    expect(await verify("fork")).toMatchObject({ code: 0, verifiedEvents: 4 });
    const log = join(work, "fork/events.log");
    await writeFile(log, edited((await readFile(log, "utf8")).split("\n"), 1).join("\n"));
    expect((await verify("fork")).problems).toMatchObject([{ code: "events_changed", first: 1, last: 3 }]);
  });

  it("does not take a purge leaf for a seal of the events before it", async () => {
    await d.write("partly", 2);
    await d.seal();
    await d.write("partly", 2);
    await d.write("never", 2);
    for (const id of ["partly", "never"]) {
      await run("session", "pull", id);
      await d.tombstone(id);
    }
    await d.seal({ sessions: ["partly", "never"] });
    const partly = await verify("partly", "--online");
    expect(partly).toMatchObject({ code: 0, verifiedEvents: 3, unsealedEvents: 2, purgeCount: 1 });
    expect(partly.proven.join()).toContain("events 1 to 3: exactly as sealed");
    expect(partly.notProven.join()).toContain("Unsealed: events 4 to 5");
    expect((await verify("never", "--online")).problems).toMatchObject([{ code: "nothing_sealed" }]);
  });

  it("refuses a symbolic link, which would hide a file from the check", async () => {
    const folder = await tampered((lines) => lines);
    await symlink(join(work, "other/events.log"), join(folder, "snapshots/more.jsonl"));
    expect(await run("verify", folder, "--verifier-key", key)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/more\.jsonl is a symbolic link/),
    });
  });

  it.each([
    ["an edit", (lines) => edited(lines, 5), { code: "events_changed", first: 5, last: 8 }],
    [
      "a line that is no record",
      (lines) => lines.with(5, "garbage"),
      { code: "events_changed", first: 5, last: 8 },
    ],
    ["a dropped event", (lines) => lines.toSpliced(5, 1), { code: "events_missing", first: 6, last: 6 }],
    [
      "a swap",
      (lines) => lines.toSpliced(5, 2, lines[6], lines[5]),
      { code: "events_reordered", first: 6, last: 7 },
    ],
    [
      "a swap between leaves",
      (lines) => lines.toSpliced(3, 2, lines[4], lines[3]),
      { code: "events_reordered", first: 4, last: 5 },
    ],
    ["a repeat", (lines) => lines.toSpliced(5, 0, lines[5]), { code: "events_reordered", first: 6, last: 6 }],
    ["a cut", (lines) => lines.slice(0, 10), { code: "tail_missing", first: 11, last: 14 }],
    ["an empty log", () => [], { code: "session_missing", first: 1, last: 14 }],
    [
      "an added event",
      (lines) => [...lines, lines[13].replace("14", "15")],
      { code: "events_added", first: 15, last: 15 },
    ],
  ])("names %s", async (_name, change, problem) => {
    expect(await verify(await tampered(change))).toMatchObject({
      code: 1,
      proven: [],
      problems: [{ sessionId: "s", ...problem }],
    });
  });

  const forgeries = {
    tail_missing(lines, metadata) {
      metadata.head = headOf(lines.slice(0, 8));
      return lines.slice(0, 8);
    },
    not_in_ledger(lines, { proof }) {
      proof.leaves.pop();
      return lines;
    },
    leaves_unlinked(lines, { proof }) {
      proof.leaves.shift();
      return lines;
    },
    nothing_sealed(lines, metadata) {
      metadata.proof.leaves = [];
      metadata.head = headOf(edited(lines, 1));
      return edited(lines, 1);
    },
    metadata_changed(lines, metadata) {
      metadata.owner = "key:someone-else";
      return lines;
    },
    async wrong_session(_lines, metadata) {
      Object.assign(metadata, JSON.parse(await readFile(join(work, "other/metadata.json"), "utf8")), {
        id: "s",
      });
      return (await readFile(join(work, "other/events.log"), "utf8")).trimEnd().split("\n");
    },
    async bad_signature(lines, { proof }) {
      const signer = newSigner();
      const impostor = new VerifierKey(VerifierKey.parse(key).name, await signer.publicKey());
      proof.checkpoint = await signNote(`${proof.checkpoint.split("\n\n")[0]}\n`, impostor, signer);
      return lines;
    },
  };

  it.each(Object.entries(forgeries))("gives %s though the metadata is forged too", async (code, change) => {
    expect(await verify(await tampered(change))).toMatchObject({ code: 1, problems: [{ code }] });
  });

  it("counts a well-forged tail as unsealed", async () => {
    const folder = await tampered((lines, metadata) => {
      metadata.head = headOf(edited(lines, 13));
      return edited(lines, 13);
    });
    expect(await verify(folder)).toMatchObject({ code: 0, verifiedEvents: 12, unsealedEvents: 2 });
  });

  it("says that an earlier copy may be one, and asks the service if told to", async () => {
    await d.seal();
    const offline = await verify("earlier/s");
    expect(offline).toMatchObject({ code: 0, verifiedEvents: 8 });
    expect(offline.notProven.join()).toMatch(/no more events after its seal/);
    const online = await verify("earlier/s", "--online");
    expect(online).toMatchObject({ code: 0, verifiedEvents: 8, behindEvents: 6 });
    expect(online.notProven.join()).toMatch(/behind: it ends at event 8, .* up to event 14/);
    expect(await verify("s", "--online")).toMatchObject({ code: 0, verifiedEvents: 14, behindEvents: 0 });
  });

  it("verifies online a copy that ends between two seals, and no forgery of it", async () => {
    await d.write("growing", 1);
    await run("session", "pull", "growing", "--output", "early");
    await d.write("growing", 1);
    await d.seal();
    await d.write("growing", 2);
    await run("session", "pull", "growing");
    await d.write("growing", 3);
    await d.seal();
    expect((await run("verify", "growing", "--verifier-key", key, "--online")).stdout).toMatch(
      /^OK: 5 events verified in 1 session; the copy is 3 events behind\./,
    );

    expect(await verify("early/growing", "--online")).toMatchObject({ code: 0, verifiedEvents: 2 });

    const forged = (change: (lines: string[]) => string[]) =>
      tampered((lines, metadata) => {
        metadata.head = headOf(change(lines));
        return change(lines);
      }, "growing");
    expect((await verify(await forged((lines) => edited(lines, 4)), "--online")).problems).toMatchObject([
      { code: "events_changed", first: 4, last: 8 },
    ]);
    expect((await verify(await forged((lines) => lines.slice(0, 2)), "--online")).problems).toMatchObject([
      { code: "tail_missing", first: 3, last: 8 },
    ]);

    await d.tombstone("growing");
    await d.seal({ sessions: ["growing"] });
    expect((await verify("early/growing", "--online")).problems).toMatchObject([
      { code: "nothing_sealed", message: expect.stringContaining("were purged") },
    ]);
    expect(await verify("growing", "--online")).toMatchObject({
      code: 0,
      verifiedEvents: 3,
      unsealedEvents: 2,
    });
  });

  it("notices another session than the one asked for, and missing files", async () => {
    expect((await verify("other", "--session", "s")).problems).toMatchObject([{ code: "wrong_session" }]);
    const folder = await tampered((lines) => lines);
    await rm(join(folder, "events.log"));
    expect((await verify(folder)).problems).toMatchObject([
      { code: "file_missing" },
      { code: "session_missing" },
    ]);
  });

  it("takes files as Windows saves them", async () => {
    const folder = await tampered((lines) =>
      [...lines.with(0, `\ufeff${lines[0]}`), ""].map((line) => `${line}\r`),
    );
    expect(await verify(folder)).toMatchObject({ code: 0, verifiedEvents: 12 });
  });

  it.each([
    [["s"], 2, /--verifier-key.*`trajectory ledger key`/],
    [["s", "--verifier-key", "nonsense"], 2, /not a verifier key/],
    [["nowhere", "--verifier-key", "KEY"], 1, /nothing at nowhere/],
    [["earlier", "--verifier-key", "KEY"], 1, /not the folder of a pulled session/],
    [["s", "--verifier-key", "KEY", "--report", "out"], 2, /needs the PATH of a bundle/],
  ])("explains what is wrong with %j", async (args, code, message) => {
    const result = await run("verify", ...args.map((arg) => (arg === "KEY" ? key : arg)));
    expect(result).toMatchObject({ code, stderr: expect.stringMatching(message) });
  });
});

it("fails a pulled session with a file added, and names the file", async () => {
  const folder = await tampered((lines) => lines);
  await writeFile(join(folder, ".DS_Store"), "mine");
  expect((await verify(folder)).code).toBe(0);
  const added = ["report.md", "snapshots/000000000099.json", "snapshots/notes.json"];
  for (const path of added) await writeFile(join(folder, path), "{}");
  const { code, problems } = await verify(folder);
  expect([code, problems.map(({ message }) => message.split(" ")[0]).sort()]).toEqual([1, added]);
});

it.each([
  ["lists its snapshots", false, { sessionId: "s", seq: 3 }],
  ["is of a release that listed none", true, { approved: true }],
])("fails a file that is named like a snapshot, in a pull that %s", async (_, unlisted, content) => {
  const folder = await tampered((lines, metadata) => {
    if (unlisted) metadata.snapshotSeqs = undefined;
    return lines;
  });
  await writeFile(join(folder, "snapshots/000000000003.json"), JSON.stringify(content));
  expect(await verify(folder)).toMatchObject({
    code: 1,
    problems: [{ message: expect.stringMatching(/^snapshots\/000000000003.json was added/) }],
  });
});
