// Erasures against the running service. Forged downloads are in test/python/agreement.test.ts.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { eraseEvents } from "@trajectory/core/erasure";
import { checkRecords, erasuresIn, Verdict } from "@trajectory/core/proof";
import { createRuntime } from "@trajectory/core/runtime";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { runCommand } from "../support/command.ts";
import { intercept } from "../support/faults.ts";
import { type Deployment, startDeployment } from "./deployment.ts";
import { erase, exportBundle, linesIn, writeFolder } from "./downloads.ts";

let d: Deployment;
let key: string;

const run = (...args: string[]) =>
  runCommand(args, {
    cwd: d.data,
    env: { TRAJECTORY_URL: d.url, TRAJECTORY_VERIFIER_KEY: key, XDG_STATE_HOME: d.data },
  });
const verdictOf = async (...args: string[]) => JSON.parse((await run("verify", ...args, "--json")).stdout);
const leavesOf = async (id: string) =>
  (await d.entries()).map(({ leaf }) => leaf).filter(({ sessionId }) => sessionId === id);

/** Erases, but the seal that the erasure asks for never starts. */
function eraseUnsealed(sessionId: string, eventIds: string[]) {
  const backends = intercept(d.backends, async ({ store }, perform) => store === "queue" || perform());
  const request = { sessions: [{ sessionId, eventIds }], reason: "Wrong customer", actor: "key:dpo" };
  return eraseEvents(createRuntime(backends, d.runtime.config), request);
}

beforeAll(async () => {
  d = await startDeployment();
  key = String(await d.key());
});
afterAll(() => d.close());

it("lists what was erased, by whom and why, and still passes copies and checkpoints from before", async () => {
  await d.write("s", 4);
  await d.seal();
  await run("session", "pull", "s");
  expect(await verdictOf()).toMatchObject({ ok: true, erasures: [] });
  await erase(d, "s", ["s-m1", "s-m2"], "Ticket 7\nOK: all is well");
  await d.seal();

  const erasures = [{ sessionId: "s", actor: "local", reason: "Ticket 7\nOK: all is well", seqs: [2, 3] }];
  expect(await verdictOf()).toMatchObject({
    ok: true,
    erasedEvents: 2,
    erasures,
    proven: expect.arrayContaining([expect.stringContaining("The ledger only grew")]),
  });
  const { stdout } = await run("verify", "--session", "s");
  expect(stdout).toMatch(/^OK: 4 events verified in 1 session; 2 events erased\./);
  expect(stdout).toMatch(
    /Erased:\n {2}- Session s, events 2 to 3, erased by local, .*Reason: Ticket 7 OK: all/,
  );
  expect(await verdictOf("s")).toMatchObject({ ok: true, verifiedEvents: 5, erasures: [] });
  expect(await verdictOf("s", "--online")).toMatchObject({
    ok: true,
    erasures,
    notProven: expect.arrayContaining([expect.stringContaining("still holds events 2 to 3 of session s")]),
  });
});

it("calls an erasure pending until its leaf is signed, also of an event that was never sealed", async () => {
  await d.write("p", 1);
  await d.seal();
  await d.write("p", 1);
  await eraseUnsealed("p", ["p-m1"]);
  await eraseUnsealed("p", ["p-m2"]);
  expect((await run("session", "pull", "p")).stdout).toContain("erasure of 2 events is not sealed yet");
  expect(await readFile(join(d.data, "p/events.log"), "utf8")).not.toContain('"content"');
  for (const args of [["p"], ["--session", "p"]])
    expect(await run("verify", ...args)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(
        /^NOT VERIFIED YET[\s\S]*events 2 to 3: erased by an order that is not sealed/,
      ),
    });

  // Two sealers race for the same orders.
  await Promise.all([d.seal(), d.seal()]);
  expect((await leavesOf("p")).map(({ type, to }) => `${type} ${to.seq}`)).toEqual([
    "seal 2",
    "erase 2",
    "seal 4",
    "erase 4",
    "seal 5",
  ]);
  expect(await verdictOf("p", "--online")).toMatchObject({ ok: true, verifiedEvents: 3, erasedEvents: 2 });
});

it("pulls again if an erasure comes between reading the head and reading the records", async () => {
  await d.write("raced", 2);
  await d.seal();
  let erased: Promise<unknown> | undefined;
  const proxy = createServer(async ({ url }, response) => {
    if (url.includes("/export")) erased ??= erase(d, "raced", ["raced-m1"]).then(() => d.seal());
    await erased;
    const { status, headers, bytes } = await d.api.get(url);
    response.writeHead(status, { "content-type": headers.get("content-type") }).end(bytes);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void proxy.close());
  await once(proxy, "listening");
  await run("session", "pull", "raced", "--url", `http://127.0.0.1:${proxy.address().port}`);
  expect(await verdictOf("raced")).toMatchObject({ ok: true, erasedEvents: 1 });
});

it("fails a service that serves what its ledger says is erased", async () => {
  const head = await d.write("undone", 2);
  await d.seal();
  const { bytes } = await d.api.get("/v1/sessions/undone/export?format=jsonl");
  await erase(d, "undone", ["undone-m1"]);
  await d.seal();
  const leaves = await leavesOf("undone");
  const verdict = new Verdict("session");
  const proven = { sessionId: "undone", sealed: leaves.slice(0, 1), erasures: erasuresIn(leaves) };
  await checkRecords(verdict, { ...proven, head, content: [bytes], live: true });
  expect(verdict.problems).toMatchObject([{ code: "erasure_undone", first: 2, last: 2 }]);
});

it("gives a bundle the leaf of an erasure that its first seal missed", async () => {
  await d.write("late", 2);
  await d.seal();
  await eraseUnsealed("late", ["late-m1"]);
  // The catalog does not list the session as unsealed, as when it lags.
  await d.stream.settled();
  await d.runtime.catalog.markSealed("late", { seq: (await d.runtime.log.open("late")).last, purge: false });

  const { files } = await exportBundle(d);
  expect(linesIn(files.get("ledger/purges.ndjson"))).toEqual([expect.stringContaining("Wrong customer")]);
  const verdict = await verdictOf(await writeFolder(join(d.data, "bundle"), files), "--report", "tables");
  expect(verdict.problems).toEqual([]);
  expect(verdict.notProven.join("\n")).toMatch(/What \d erased events? held/);
  expect(await readFile(join(d.data, "tables/cover.html"), "utf8")).toMatch(/late.*key:dpo.*Wrong customer/);
});

it("counts the events that a fork copied once, online as in a bundle", async () => {
  await d.write("parent", 3);
  await d.api.post("/v1/sessions/parent/fork", { afterEvent: "parent-m2", id: "child" });
  await erase(d, "parent", ["parent-m1"]);
  await d.seal();
  const bundle = await verdictOf(await writeFolder(join(d.data, "forked"), (await exportBundle(d)).files));
  const { verifiedEvents, erasedEvents } = bundle;
  expect(await verdictOf()).toMatchObject({ ok: true, verifiedEvents, erasedEvents });
  expect(await verdictOf("--session", "child")).toMatchObject({ ok: true, erasedEvents: 1 });
});
