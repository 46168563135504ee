import { equal, ok } from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { minuteMs } from "@trajectory/core";
import type { Check, Run } from "./run.ts";

/** The server's clock may be behind this machine's. */
const clockSlackMs = minuteMs;

/** Runs this same program, so that the check covers the commands that an auditor will use. */
async function trajectory({ admin }: Run, ...args: string[]): Promise<string> {
  const env = { ...process.env, TRAJECTORY_URL: admin.baseUrl };
  return (
    await promisify(execFile)(process.execPath, [...process.argv.slice(1, 2), ...args], { env })
  ).stdout.trim();
}

export const proofChecks: Check[] = [
  {
    name: "the seal job signs the session into the ledger",
    async run(run) {
      await trajectory(run, "job", "run", "seal");
      const { sealedSeq, head } = await run.admin.getSession(run.sessionId);
      equal(sealedSeq, head.seq, `Only ${sealedSeq} of ${head.seq} events are sealed.`);
    },
  },
  {
    name: "an audit bundle holds the session and verifies offline",
    async run(run) {
      const folder = await mkdtemp(join(tmpdir(), "trajectory-smoke-"));
      const [bundle, tables] = [join(folder, "bundle"), join(folder, "tables")];
      try {
        const from = new Date(run.startedAt - clockSlackMs).toISOString();
        const period = ["--by", "received", "--from", from];
        await trajectory(run, "audit", "export", ...period, "--format", "bundle", "--output", bundle);
        const key = await trajectory(run, "ledger", "key");
        await trajectory(run, "verify", bundle, "--verifier-key", key, "--report", tables);
        const files = await readFile(join(tables, "files.csv"), "utf8");
        ok(files.includes(run.sessionId), "The bundle does not hold the session.");
      } finally {
        await rm(folder, { recursive: true, force: true });
      }
    },
  },
];
