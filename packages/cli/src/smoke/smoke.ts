import { messageOf } from "@trajectory/core";
import type { DSHClient } from "@trajectory/sdk";
import { proofChecks } from "./proof.ts";
import { type Check, closeRun, openRun, type Run } from "./run.ts";
import { serviceChecks } from "./service.ts";
import { sessionChecks } from "./sessions.ts";

export interface CheckResult {
  name: string;
  passed: boolean;
  ms: number;
  error?: string;
}

export interface SmokeResult {
  passed: boolean;
  /** What the ids of the sessions that it made start with. */
  sessionId: string;
  checks: CheckResult[];
}

async function runCheck({ name, run: check }: Check, run: Run): Promise<CheckResult> {
  const startedAt = Date.now();
  const error = await check(run).then(() => undefined, messageOf);
  return { name, passed: error === undefined, ms: Date.now() - startedAt, error };
}

/** Uses a running service from end to end. A check that fails does not stop the later ones. */
export async function smokeTest(
  admin: DSHClient,
  onCheck: (result: CheckResult) => void,
): Promise<SmokeResult> {
  const run = await openRun(admin);
  const checks: CheckResult[] = [];
  try {
    for (const check of [...serviceChecks, ...sessionChecks, ...proofChecks]) {
      const result = await runCheck(check, run);
      checks.push(result);
      onCheck(result);
    }
  } finally {
    await closeRun(run);
  }
  return { passed: checks.every(({ passed }) => passed), sessionId: run.sessionId, checks };
}
