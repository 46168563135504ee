import { plural } from "@trajectory/core";
import type { ErasureStatus, ErasureSummary } from "@trajectory/core/erasure";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { printList } from "../terminal/listing.ts";
import { printResult } from "../terminal/output.ts";
import { cellText, fields } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";

export function describeStatus(status: ErasureStatus): string {
  const { id, actor, reason, events, state, hiddenAt, removalDueAt, removedAt, backupsUntil, sessions } =
    status;
  const named = (test: (session: (typeof sessions)[number]) => boolean): string =>
    sessions.flatMap((session) => (test(session) ? [session.id] : [])).join(", ");
  const held = named((session) => session.hiddenAt === null && session.removedAt === null);
  const unsealed = named((session) => session.hiddenAt !== null && !session.sealed);
  const unfinished = held
    ? `left: waits for the legal hold on ${held}`
    : "left: the lifecycle job will finish this";
  const due = removalDueAt ? `, by ${formatTime(removalDueAt)}` : "";
  const backups = backupsUntil
    ? `until ${formatTime(backupsUntil)}`
    : "for 35 days after the stored copies go";
  const steps = fields([
    ["Pages and API", hiddenAt ? `done at ${formatTime(hiddenAt)}` : unfinished],
    ["Ledger", unsealed ? `left: the next seal of ${unsealed}` : hiddenAt ? "done" : "left"],
    [
      "Stored copies",
      removedAt ? `done at ${formatTime(removedAt)}` : `left: the lifecycle job removes them${due}`,
    ],
    ["Backups on AWS", state === "complete" ? "done" : `left: they may hold the content ${backups}`],
  ]);
  const scope = `${plural(events, "event")} in ${plural(sessions.length, "session")}`;
  return `Erasure ${id}: ${scope}, by ${actor}. Reason: ${cellText(reason)}\n${steps}`;
}

export async function showStatus(id: string | true, command: Command): Promise<void> {
  const client = connect(command);
  if (id !== true) {
    const status = await client.request<ErasureStatus>("GET", `/v1/erasures/${encodeURIComponent(id)}`);
    return printResult(command, status, describeStatus);
  }
  await printList(
    command,
    client.list<ErasureSummary>("/v1/erasures", "erasures"),
    [
      { title: "ID", value: ({ id }) => id },
      { title: "ORDERED", value: ({ createdAt }) => formatTime(createdAt) },
      { title: "BY", value: ({ actor }) => actor },
      { title: "EVENTS", value: ({ events }) => events, align: "right" },
      { title: "STATE", value: ({ state }) => state },
      { title: "REASON", value: ({ reason }) => reason, charsMax: 50 },
    ],
    { none: "Nothing has been erased." },
  );
}
