import { formatBytes, limits, plural } from "@trajectory/core";
import type { CleanCandidate, Cleaned, SpareReason } from "@trajectory/core/lifecycle";
import { sessionPath } from "@trajectory/sdk/internal";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { confirm } from "../terminal/confirm.ts";
import { print, printResult, wantsJson, warn } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";
import { UsageError } from "../usage.ts";
import { failOnFailures, runJob } from "./jobs.ts";

const reasons: Record<SpareReason, string> = {
  hold: "it is under a legal hold",
  retention: "it is within the minimum retention",
  not_archived: "its archive is not complete",
  changed: "it was appended to meanwhile",
  unsealed: "it could not be sealed first",
  not_found: "it is not in the log",
};

const describeSpared = (spared: Cleaned["spared"]): string[] =>
  spared.map(({ id, reason }) => `Keeping ${id}: ${reasons[reason]}.`);

function describePlan(doomed: CleanCandidate[], spared: Cleaned["spared"]): string {
  if (doomed.length === 0)
    return [...describeSpared(spared), "No archived session can be destroyed."].join("\n");
  const going = new Set(doomed.map(({ id }) => id));
  const copies = doomed.flatMap(({ id, forks }) => {
    const staying = forks.filter((fork) => !going.has(fork));
    return staying.length > 0 ? [`Records of ${id} will remain in its forks: ${staying.join(", ")}.`] : [];
  });
  const rows = table(doomed, [
    { title: "ID", value: ({ id }) => id },
    { title: "TITLE", value: ({ title }) => title, charsMax: 40 },
    { title: "PROJECT", value: ({ project }) => project },
    { title: "EVENTS", value: ({ eventCount }) => eventCount, align: "right" },
    { title: "SIZE", value: ({ sizeBytes }) => formatBytes(sizeBytes), align: "right" },
    { title: "LAST APPEND", value: ({ updatedAt }) => formatTime(updatedAt) },
  ]);
  return [
    `This destroys ${plural(doomed.length, "archived session")}:`,
    rows,
    ...copies,
    ...describeSpared(spared),
  ].join("\n");
}

interface CleanOptions {
  archivedOnly?: boolean;
  reason?: string;
  dryRun?: boolean;
  yes?: boolean;
}

function checkUsage(id: string | undefined, { archivedOnly, reason, dryRun }: CleanOptions): void {
  if (id === undefined && !archivedOnly)
    throw new UsageError("Give a session's id, or --archived-only for every archived session.");
  if (reason === undefined ? id !== undefined && !dryRun : reason.trim() === "")
    throw new UsageError("Say why with --reason, which the trail keeps.");
}

/** Sparing some of many sessions is as it should be. Sparing the one that was named is a failure. */
function failIfSpared(id: string | undefined, [spared]: Cleaned["spared"]): void {
  if (id !== undefined && spared) throw new Error(`${id} was not destroyed: ${reasons[spared.reason]}.`);
}

/** Destroys exactly the sessions that it showed, each only if it is still as it was shown. */
export async function cleanArchived(
  sessionId: string | undefined,
  options: CleanOptions,
  command: Command,
): Promise<void> {
  checkUsage(sessionId, options);
  const { reason, dryRun, yes } = options;
  const client = connect(command);
  const candidates =
    sessionId === undefined
      ? client.list<CleanCandidate>("/v1/clean", "sessions")
      : [await client.request<CleanCandidate>("GET", sessionPath(sessionId, "/clean"))];
  const doomed: CleanCandidate[] = [];
  const result: Cleaned = { purged: [], spared: [], failed: [], complete: true };
  for await (const session of candidates) {
    if (session.spared) result.spared.push({ id: session.id, reason: session.spared });
    else doomed.push(session);
  }
  const plan = describePlan(doomed, result.spared);
  if (dryRun) return printResult(command, { wouldPurge: doomed, spared: result.spared }, () => plan);
  failIfSpared(sessionId, result.spared);
  if (doomed.length === 0) return printResult(command, result, () => plan);
  (wantsJson(command) ? warn : print)(plan);
  if (!yes && !(await confirm("This cannot be undone. Go on?")))
    throw new Error("Nothing was destroyed. Answer y, or pass --yes.");

  const sparedBefore = result.spared.length;
  for (let start = 0; start < doomed.length; start += limits.cleanSessionsMax) {
    const sessions = doomed
      .slice(start, start + limits.cleanSessionsMax)
      .map(({ id, head }) => ({ id, seq: head.seq }));
    const { purged, spared, failed, complete } = await runJob<Cleaned>(
      client,
      `Destroying (${start} of ${doomed.length} done)`,
      "/v1/clean",
      { sessions, reason },
    );
    result.purged.push(...purged);
    result.spared.push(...spared);
    result.failed.push(...failed);
    result.complete &&= complete;
  }
  printResult(command, result, ({ purged, spared }) =>
    [...describeSpared(spared.slice(sparedBefore)), `Destroyed ${plural(purged.length, "session")}.`].join(
      "\n",
    ),
  );
  failOnFailures(result);
  failIfSpared(sessionId, result.spared);
}
