/** `npm run smoke -- URL`: uses a running server from end to end, and says in a minute whether it works. */
import { messageOf, visible } from "@trajectory/core";
import { DSHClient } from "@trajectory/sdk";
import { proofChecks } from "./smoke/proof.ts";
import { type Check, closeRun, openRun, type Run } from "./smoke/run.ts";
import { serviceChecks } from "./smoke/service.ts";
import { sessionChecks } from "./smoke/sessions.ts";

async function passes(check: Check, run: Run): Promise<boolean> {
  const startedAt = Date.now();
  try {
    await check.run(run);
    console.log(`ok    ${check.name} (${Date.now() - startedAt} ms)`);
    return true;
  } catch (error) {
    console.log(visible(`FAIL  ${check.name}: ${messageOf(error)}`));
    return false;
  }
}

async function smoke(baseUrl: string): Promise<boolean> {
  const run = await openRun(new DSHClient({ baseUrl }));
  const checks = [...serviceChecks, ...sessionChecks, ...proofChecks];
  let failed = 0;
  try {
    for (const check of checks) if (!(await passes(check, run))) failed++;
  } finally {
    await closeRun(run);
  }
  console.log(
    `\n${checks.length - failed} of ${checks.length} checks passed. Its sessions start with ${run.sessionId}.`,
  );
  return failed === 0;
}

const [url, ...extra] = process.argv.slice(2);
if (!url || url.startsWith("-") || extra.length > 0) {
  console.error("Usage: TRAJECTORY_KEY=ADMIN_KEY npm run smoke -- URL");
  process.exitCode = 2;
} else {
  try {
    process.exitCode = (await smoke(url)) ? 0 : 1;
  } catch (error) {
    console.error(visible(`error: ${messageOf(error)}`));
    process.exitCode = 1;
  }
}
