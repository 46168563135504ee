import { plural } from "@trajectory/core";
import type { Hold } from "@trajectory/core/lifecycle";
import { sessionPath } from "@trajectory/sdk/internal";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { printResult } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";

/** A server of release 0.1.0 keeps one hold, and lists none. */
interface HoldAnswer {
  holds?: Hold[];
}

const holdTable = (holds: Hold[]): string =>
  table(holds, [
    { title: "HOLD", value: ({ id }) => id },
    { title: "PLACED", value: ({ placedAt }) => formatTime(placedAt) },
    { title: "BY", value: ({ placedBy }) => placedBy },
    { title: "REASON", value: ({ reason }) => reason },
  ]);

function describe(id: string, { holds = [] }: HoldAnswer): string {
  if (holds.length === 0) return `Session ${id} has no hold.`;
  return `Session ${id} has ${plural(holds.length, "hold")}.\n${holdTable(holds)}`;
}

export async function placeHold(
  id: string,
  { reason }: { reason?: string },
  command: Command,
): Promise<void> {
  const answer = await connect(command).request<HoldAnswer>("PUT", sessionPath(id, "/hold"), {
    body: { reason },
    accepts: ({ sessionId, hold }) => sessionId === id && hold === true,
  });
  printResult(command, answer, ({ holds = [] }) =>
    holds.length > 1 ? describe(id, answer) : `Session ${id} is held.`,
  );
}

export async function listHolds(id: string, _options: unknown, command: Command): Promise<void> {
  const answer = await connect(command).request<HoldAnswer>("GET", sessionPath(id, "/hold"));
  printResult(command, answer, () => describe(id, answer));
}

export async function liftHold(id: string, { hold }: { hold?: string }, command: Command): Promise<void> {
  const answer = await connect(command).request<HoldAnswer>("DELETE", sessionPath(id, "/hold"), {
    query: { holdId: hold },
    accepts: ({ sessionId }) => sessionId === id,
  });
  printResult(command, answer, () => describe(id, answer));
}
