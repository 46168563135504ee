import { appendFile, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { runCommand } from "../support/command.ts";
import { startTestServer, type TestServer } from "../support/server.ts";
import { recordTeam } from "./team.ts";

let server: TestServer;
let verifierKey: string;
const run = (...args: string[]) =>
  runCommand(args, {
    cwd: server.data,
    env: { TRAJECTORY_URL: server.url, TRAJECTORY_KEY: server.adminKey },
  });
const verify = (...args: string[]) =>
  runCommand(["verify", ...args, "--verifier-key", verifierKey], { cwd: server.data });
beforeAll(async () => {
  server = await startTestServer({ auth: true });
  await recordTeam(server);
  verifierKey = (await run("ledger", "key")).stdout.trim();
});
afterAll(() => server.close());

const period = ["--from", "March 1, 2026", "--to", "2026-03-03"];

it("downloads an export whose origin can be checked offline", async () => {
  expect((await run("audit", "export", ...period, "--format", "CSV", "--output", "sheets")).stdout).toBe(
    "Exported 9 events to sheets, in 6 files.\n",
  );
  expect(await verify("sheets")).toMatchObject({ code: 0, stdout: expect.stringMatching(/origin/) });
  expect(await run("audit", "export", "--format", "csv", "--output", "sheets")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not empty"),
  });

  const [{ id }] = JSON.parse((await run("audit", "list", "--json")).stdout);
  await run("audit", "download", id, "--output", "again");
  expect(await readdir(join(server.data, "again"))).toHaveLength(6);
  await appendFile(join(server.data, "again/files.csv"), "x\r\n");
  expect(await verify("again")).toMatchObject({ code: 1, stdout: expect.stringContaining("files.csv") });
});

it("downloads a bundle that proves the same approvals and files", async () => {
  expect((await run("audit", "export", ...period, "--format", "bundle", "--output", "bundle")).code).toBe(0);
  expect(await verify("bundle", "--report", "proven")).toMatchObject({ code: 0 });
  for (const table of ["approvals.csv", "files.csv"]) {
    const [proven, served] = await Promise.all(
      ["proven", "sheets"].map((folder) => readFile(join(server.data, folder, table), "utf8")),
    );
    expect(proven).toBe(served);
  }
});

it("prints statistics, and refuses a date that could be two", async () => {
  expect((await run("stats", "--project", "web")).stdout).toMatch(/2026-03-02 +0 +3 +0 +1 +0 +1,000 +50/);
  expect(await run("stats", "--from", "03/04/2026")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("2026-04-03 or 2026-03-04"),
  });
});
