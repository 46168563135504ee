// What the command of release 0.1.0 makes of today's downloads. `.ci/run released` builds it, and names it here.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { hourMs } from "@trajectory/core";
import { afterAll, beforeAll, expect, it } from "vitest";
import { type Deployment, startDeployment } from "../proof/deployment.ts";
import { erase, exportBundle, writeFolder } from "../proof/downloads.ts";
import { runCommand } from "../support/command.ts";

const command = process.env.TRAJECTORY_RELEASED_COMMAND;
let d: Deployment;
let made = 0;

async function verify(folder: string) {
  const args = [command, "verify", folder, "--verifier-key", String(await d.key())];
  const report = folder.includes("bundle") ? ["--report", `${folder}-tables`] : [];
  return new Promise<string>((resolve) => {
    execFile(process.execPath, [...args, ...report], (error, stdout, stderr) =>
      resolve(`${error?.code ?? 0} ${stdout}${stderr}`),
    );
  });
}

const verifyBundle = async (filter = {}) =>
  verify(await writeFolder(join(d.data, `bundle${made++}`), (await exportBundle(d, filter)).files));

beforeAll(async () => {
  if (!command) throw new Error("TRAJECTORY_RELEASED_COMMAND is not set. Run `.ci/run released`.");
  d = await startDeployment();
  for (const id of ["a", "doomed"]) await d.write(id, 3);
  await d.api.post("/v1/sessions/a/fork", { afterEvent: "a-m2", id: "fork" });
  await d.seal();
  await d.tombstone("doomed");
  await d.seal({ sessions: ["doomed"] });
});
afterAll(() => d?.close());

it("verifies a new bundle and a new pull that have no erasure", async () => {
  expect(await verifyBundle()).toMatch(/^0 OK: [\s\S]*Session doomed, purged/);
  await runCommand(["session", "pull", "fork", "--url", d.url, "--output", d.data]);
  expect(await verify(join(d.data, "fork"))).toMatch(/^0 OK: 4 events/);
});

it("verifies the periods on either side of an erasure, and calls none that has one damaged", async () => {
  const seal = async (id: string, count: number) => {
    d.clock.advance(hourMs);
    await d.write(id, count);
    await d.seal();
    return (await d.ledger().sealedHead(id)).sealedAt;
  };
  const [kept, lost] = [await seal("b", 2), await seal("b", 2)];
  d.clock.advance(hourMs);
  await erase(d, "b", ["b-m4"]);
  await d.seal();
  const erased = (await d.entries()).find(({ leaf }) => leaf.type === "erase").leaf.time;
  await seal("a", 1);

  const period = (from: number, to?: number) => verifyBundle({ from, to, by: "received" });
  for (const [from, to] of [[kept, lost], [lost + hourMs / 2, erased], [erased + 1]])
    expect(await period(from, to)).toMatch(/^0 OK/);
  for (const [from, to] of [[lost, lost + 1], [erased]])
    expect(await period(from, to)).toMatch(/^1 .*cannot read\. Upgrade/);
});
