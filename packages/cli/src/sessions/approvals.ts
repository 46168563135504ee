import { TrajectoryError } from "@trajectory/core";
import type { DSHClient, ListedApproval, PendingApproval } from "@trajectory/sdk";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { printList } from "../terminal/listing.ts";
import { printResult } from "../terminal/output.ts";
import type { Column } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";
import { UsageError } from "../usage.ts";
import { resolveEvent } from "./event-reference.ts";

export const approvalColumns: Column<PendingApproval>[] = [
  { title: "REQUEST", value: ({ id }) => id },
  { title: "ASKED", value: ({ timestamp }) => formatTime(timestamp) },
  { title: "BY", value: ({ actor }) => actor, charsMax: 40 },
  { title: "RISK", value: ({ riskLevel }) => riskLevel, charsMax: 12 },
  { title: "RULE", value: ({ rule }) => rule, charsMax: 30 },
  { title: "EXPIRES", value: ({ expiresAt }) => (expiresAt === undefined ? null : formatTime(expiresAt)) },
  { title: "TOOL", value: ({ tool }) => tool, charsMax: 30 },
  { title: "SUMMARY", value: ({ summary }) => summary },
];

const decisions = [
  { name: "allow", decision: "allowed", done: "Allowed" },
  { name: "deny", decision: "denied", done: "Denied" },
] as const;

export function addApprovalCommands(approval: Command): void {
  approval
    .command("list")
    .description("list the requests that wait for a decision")
    .action((_options: unknown, command: Command) => {
      const session: Column<ListedApproval> = { title: "SESSION", value: ({ sessionId }) => sessionId };
      const pending = connect(command).listApprovals();
      return printList(command, pending, [session, ...approvalColumns], { none: "Nothing is waiting." });
    });
  for (const { name, decision, done } of decisions) {
    approval
      .command(name)
      .description(`${name} a pending request`)
      .usage("[options] [session] <request>")
      .argument("<session>", "may be left out when only one session has this request pending")
      .argument("[request]", "the request's event id, or its seq if the session is named")
      .option("--reason <text>", "recorded with the decision, and shown to the agent")
      .action(
        async (first: string, second: string | undefined, options: { reason?: string }, command: Command) => {
          const client = connect(command);
          const [sessionId, requestId] =
            second === undefined
              ? [await sessionOf(client, first), first]
              : [first, await resolveEvent(client.session(first), second)];
          const result = await client.session(sessionId).decide(requestId, decision, options.reason);
          printResult(command, result, () => `${done} ${requestId} in ${sessionId}.`);
        },
      );
  }
}

async function sessionOf(client: DSHClient, requestId: string): Promise<string> {
  const sessions: string[] = [];
  for await (const { id, sessionId } of client.listApprovals())
    if (id === requestId) sessions.push(sessionId);
  const [only, ...others] = sessions;
  if (others.length > 0) {
    throw new UsageError(`${requestId} is pending in ${sessions.join(", ")}. Name the session before it.`);
  }
  if (only) return only;
  const message = `No pending request has the id ${requestId}. See \`trajectory approval list\`.`;
  throw new TrajectoryError("not_found", "event_not_found", message);
}
