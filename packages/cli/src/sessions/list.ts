import { estimateNote, formatBytes, formatCost, formatCount } from "@trajectory/core";
import type { SessionFilter, SessionInfo } from "@trajectory/sdk";
import type { Command } from "commander";
import { connect } from "../connection.ts";
import { withPeriod } from "../period-options.ts";
import { printList } from "../terminal/listing.ts";
import type { Column } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";
import { choiceOption, parseCount } from "../usage.ts";

const columns: Column<SessionInfo>[] = [
  { title: "ID", value: ({ id }) => id },
  { title: "UPDATED", value: ({ updatedAt }) => formatTime(updatedAt) },
  { title: "EVENTS", value: ({ eventCount }) => formatCount(eventCount), align: "right" },
  { title: "SIZE", value: ({ sizeBytes }) => formatBytes(sizeBytes), align: "right" },
  { title: "STATUS", value: ({ status, hold }) => (hold ? `${status}, held` : status) },
  { title: "PROJECT", value: ({ project }) => project, charsMax: 24 },
  { title: "TITLE", value: ({ title, preview }) => title ?? preview, charsMax: 50 },
  { title: "EST. COST", value: ({ cost }) => formatCost(cost), align: "right" },
];

function note(sessions: SessionInfo[]): string | undefined {
  const priced = sessions.find(({ cost }) => typeof cost?.cost_usd === "number")?.cost;
  return priced && `Cost is ${estimateNote(priced.prices_as_of)}.`;
}

export function addListCommand(session: Command): void {
  withPeriod(session.command("list"))
    .description("list sessions, the newest or largest first")
    .addOption(
      choiceOption("--sort <order>", "what to sort by", ["updated", "created", "size"]).default("updated"),
    )
    .addOption(choiceOption("--status <status>", "only sessions with this status", ["active", "archived"]))
    .option("--project <project>", "only this project's")
    .option("--owner <actor>", "only this owner's, such as key:ci")
    .option("--parent <session>", "only this session's forks and subagents")
    .option("--search <text>", "only those whose id, title or first message holds this")
    .option("--limit <count>", "at most this many (default: all)", parseCount)
    .action(({ search, limit, ...filter }: SessionFilter & { search?: string }, command: Command) => {
      // One session more than the limit is fetched, to learn whether there are more.
      const wanted = limit === undefined ? undefined : limit + 1;
      const sessions = connect(command).listSessions({ ...filter, q: search, limit: wanted });
      return printList(command, sessions, columns, { none: "No sessions.", limit, note });
    });
}
