import { cp, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { VerifierKey } from "@trajectory/core/proof";
import { afterAll, beforeAll, expect, it } from "vitest";
import { type Deployment, newSigner, startDeployment } from "../proof/deployment.ts";
import { runCommand } from "../support/command.ts";
import { runScript } from "./verify-script.ts";

let d: Deployment;
let key: VerifierKey;

const verify = (folder: string, verifierKey = key) => runScript(join(d.data, "pulled", folder), verifierKey);

const ids = ["a", "b", "c", "d", "e"];

beforeAll(async () => {
  d = await startDeployment();
  for (const id of ["a", ...ids]) {
    await d.write(id, 2);
    await d.seal();
  }
  await d.api.append("a", [{ type: "user.message", data: { content: "漢字\u2028\u0000" } }]);
  await d.seal();
  await d.api.post("/v1/sessions/a/fork", { afterEvent: "a-m2", id: "fork" });
  await d.seal();
  await d.write("a", 1);
  await d.write("new", 1);
  key = await d.key();
  for (const id of [...ids, "fork", "new"])
    await runCommand(["session", "pull", id, "--url", d.url, "--output", join(d.data, "pulled")]);
});
afterAll(() => d.close());

it("accepts pulled sessions, wherever their leaves are in the tree", async () => {
  expect(await verify("a")).toEqual({ status: 0, said: "OK: session a, 6 events verified, 1 unsealed\n" });
  for (const id of ids) expect((await verify(id)).status).toBe(0);
});

it("proves a fork with its inherited events", async () => {
  expect(await verify("fork")).toEqual({
    status: 0,
    said: "OK: session fork, 4 events verified, 0 unsealed\n",
  });
});

it("fails a session with no seal", async () => {
  expect(await verify("new")).toEqual({
    status: 1,
    said: expect.stringMatching(/all 2 events are unsealed/),
  });
});

it.each([
  ["events.log", /a-m2/, "a-m9", /events 1 to 6 are not those/],
  ["events.log", /([^\n]*\n){2}$/, "", /events 1 to 6 are not those/],
  ["metadata.json", /\\"owner\\":\\"local/g, '\\"owner\\":\\"other', /not in the ledger/],
  ["metadata.json", /\\n8\\n/, "\\n9\\n", /not signed with this key/],
  ["metadata.json", /"version": 1/, '"version": 2', /needs a newer release/],
  ["metadata.json", /\\"v\\":1/g, '\\"v\\":2', /needs a newer release/],
  ["events.log", /^\{/, '{"v":2,', /needs a newer release/],
])("refuses %s with %s replaced", async (file, pattern, replacement, message) => {
  const copy = join(d.data, "pulled", "copy");
  await cp(join(d.data, "pulled", "a"), copy, { recursive: true });
  await writeFile(join(copy, file), (await readFile(join(copy, file), "utf8")).replace(pattern, replacement));
  expect(await verify("copy")).toEqual({ status: 1, said: expect.stringMatching(message) });
});

it("refuses an added file, but not a file manager's own", async () => {
  const copy = join(d.data, "pulled", "added");
  await cp(join(d.data, "pulled", "a"), copy, { recursive: true });
  await writeFile(join(copy, ".DS_Store"), "");
  expect((await verify("added")).status).toBe(0);
  await writeFile(join(copy, "notes.txt"), "");
  expect(await verify("added")).toEqual({ status: 1, said: expect.stringMatching(/notes\.txt was added/) });
  await rename(join(copy, "notes.txt"), join(copy, "snapshots/000000000002.json"));
  expect(await verify("added")).toEqual({ status: 1, said: expect.stringMatching(/0002\.json was added/) });
});

it("trusts only the key that it is given", async () => {
  const other = new VerifierKey(key.name, await newSigner().publicKey());
  expect(await verify("a", other)).toEqual({
    status: 1,
    said: expect.stringMatching(/not signed with this key/),
  });
});
