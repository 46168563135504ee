import { cp, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { unsupportedFormat } from "@trajectory/core";
import { LogRecord } from "@trajectory/core/events";
import { checkpointRowKey } from "@trajectory/core/ledger";
import { signNote } from "@trajectory/core/proof";
import { afterAll, beforeAll, expect, it } from "vitest";
import { runCommand } from "../support/command.ts";
import { intercept } from "../support/faults.ts";
import { type Deployment, startDeployment } from "./deployment.ts";

let d: Deployment;
let copies = 0;

const run = async (...args: string[]) =>
  runCommand(args, {
    cwd: d.data,
    env: { TRAJECTORY_URL: d.url, TRAJECTORY_VERIFIER_KEY: String(await d.key()) },
  });

beforeAll(async () => {
  d = await startDeployment({ config: { report: { reading_tools: ["lookup"] } } });
  await d.write("s", 2);
  await d.seal();
  await run("session", "pull", "s");
  await run("audit", "export", "--format", "bundle", "--output", "bundle");
});
afterAll(() => d.close());

const replace = (from: string | RegExp, to: string) => (bytes: Buffer) => String(bytes).replace(from, to);
const newerRecord = replace(/^\{/, '{"v":2,');
/** Changes the text of a signed note, and signs it again. */
const signed = (from: string | RegExp, to: string) => async (bytes: Buffer) =>
  signNote(`${String(bytes).split("\n\n")[0].replace(from, to)}\n`, await d.key(), d.backends.signer);

it.each([
  ["manifest", "bundle", "manifest.json", replace('"version": 1', '"version": 2')],
  ["manifest's signature", "bundle", "manifest.sig", signed("manifest v1", "manifest v2")],
  ["checkpoint", "bundle", "checkpoint", signed(/\n\d+\n/, "\nv2\n")],
  ["leaf", "bundle", "ledger/leaves.ndjson", replace('"v":1', '"v":2')],
  ["type of leaf", "bundle", "ledger/leaves.ndjson", replace('"marker"', '"witness"')],
  ["record in a bundle", "bundle", "records", (bytes: Buffer) => gzipSync(newerRecord(gunzipSync(bytes)))],
  ["record in a pulled session", "s", "events.log", newerRecord],
  ["pulled session", "s", "metadata.json", replace('"version": 1', '"version": 2')],
])("verify says that a newer %s needs a newer release", async (_, download, name, change) => {
  const folder = join(d.data, `copy${copies++}`);
  await cp(join(d.data, download), folder, { recursive: true });
  const path = join(folder, name, name === "records" ? (await readdir(join(folder, name)))[0] : "");
  await writeFile(path, await change(await readFile(path)));
  expect(await run("verify", folder)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("needs a newer release"),
  });
});

it("keeps a bundle's report section to the keys that release 0.1.0 accepts", async () => {
  const manifest = JSON.parse(await readFile(join(d.data, "bundle/manifest.json"), "utf8"));
  expect([Object.keys(manifest.report), manifest.readingTools]).toEqual([
    ["writing_tools", "shell_tools"],
    ["lookup"],
  ]);
  expect((await run("verify", "bundle", "--report", "tables")).code).toBe(0);
});

it("does not take a stored record of a newer format for a damaged one", () => {
  expect(() => new LogRecord(1, Buffer.from('{"v":2,"seq":1}')).header).toThrow(/needs a newer release/);
});

it("a seal that meets a newer commit seals the others, and says so instead of reporting damage", async () => {
  for (const id of ["newer", "other"]) await d.write(id, 1);
  await d.stream.settled();
  const newer = intercept(d.backends, async ({ store, args }, perform) => {
    if (store === "commits" && args[0].sessionId === "newer") throw unsupportedFormat("The commit", 2);
    return perform();
  });
  await expect(d.sealWith(newer)).rejects.toThrow(/needs a newer release/);
  expect(await d.ledger().sealedHead("other")).toMatchObject({ seq: 2 });

  const row = await d.backends.ledger.get(checkpointRowKey);
  await d.backends.ledger.put({ ...row, version: row.version + 1, body: row.body.replace('"v":1', '"v":2') });
  await expect(d.seal()).rejects.toThrow(/needs a newer release/);
  expect(d.telemetry.alarms()).toEqual([]);
});
