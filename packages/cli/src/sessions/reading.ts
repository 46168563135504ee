import { estimateNote, formatBytes, formatCost, formatCount, plural, stringifyJson } from "@trajectory/core";
import {
  type CostWithSubagents,
  type EventFilter,
  type EventType,
  eventTypes,
  type SessionInfo,
} from "@trajectory/sdk";
import { type Command, InvalidArgumentError } from "commander";
import { connect } from "../connection.ts";
import { drained, print, printJson, wantsJson, warn } from "../terminal/output.ts";
import { fields } from "../terminal/table.ts";
import { formatTime } from "../terminal/time.ts";
import { choiceOption, parseCount } from "../usage.ts";
import { eventLine } from "./event-line.ts";

interface FilterOptions {
  type?: EventType[];
  search?: string;
  view?: "all" | "active";
  after?: number;
  full?: boolean;
}

export function parseTypes(text: string, earlier: EventType[] = []): EventType[] {
  const names = text
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const types = eventTypes.filter((type) => names.includes(type));
  if (types.length > 0 && types.length === new Set(names).size) return [...earlier, ...types];
  throw new InvalidArgumentError(`The types are ${eventTypes.join(", ")}.`);
}

function withFilters(command: Command): Command {
  return command
    .argument("<session>")
    .option("--type <types>", "only these types, separated by commas", parseTypes)
    .option("--search <text>", "only events that hold this text")
    .addOption(choiceOption("--view <view>", "active leaves out restored-away events", ["all", "active"]))
    .option("--after <seq>", "start after this seq", parseCount)
    .option("--full", "print each event's whole data");
}

function filterOf({ type, search, view, after }: FilterOptions): EventFilter {
  return { eventType: type, q: search, view, after };
}

export function addReadingCommands(session: Command): void {
  withFilters(session.command("show"))
    .description("print a session and its events")
    .option("--limit <count>", "at most this many events", parseCount)
    .option("--subagents", "also give its cost with that of its subagents")
    .action(show);
  withFilters(session.command("tail"))
    .description("print a session's last events, then new ones as they arrive")
    .option("-n, --lines <count>", "how many past events to start with", parseCount, 10)
    .option("--no-follow", "stop after the past events")
    .action(tail);
}

function describe(session: SessionInfo, family: CostWithSubagents | undefined): string {
  return fields([
    ["Session", session.id],
    ["Title", session.title],
    ["Project", session.project],
    ["Owner", session.owner],
    ["Status", session.hold ? `${session.status}, on hold` : session.status],
    ["Parent", session.parentId && `${session.parentId} (${session.relation?.replace("_", " ")})`],
    ["Updated", formatTime(session.updatedAt)],
    ["Events", `${formatCount(session.eventCount)} (${formatBytes(session.sizeBytes)})`],
    [
      "Erased",
      session.erasedEvents
        ? `${plural(session.erasedEvents, "event")}, whose details and cost are unknown`
        : undefined,
    ],
    ["Cost", session.cost && `${formatCost(session.cost)} (${estimateNote(session.cost.prices_as_of)})`],
    [
      "With subagents",
      family &&
        `${family.complete ? "" : "at least "}${formatCost(family)} (${plural(family.subagents, "subagent")})`,
    ],
    ["Head", session.head.hash],
  ]);
}

async function show(
  id: string,
  options: FilterOptions & { limit?: number; subagents?: true },
  command: Command,
): Promise<void> {
  const session = await connect(command).getSession(id);
  const costWithSubagents = options.subagents && (await session.getCostWithSubagents());
  const events = session.events({ ...filterOf(options), before: session.head.seq + 1, limit: options.limit });
  if (!wantsJson(command)) {
    print(`${describe(session, costWithSubagents)}\n`);
    for await (const event of events) {
      print(eventLine(event, options));
      await drained();
    }
    return;
  }
  // The JSON is written an event at a time, so that memory does not grow with the session.
  const family = costWithSubagents ? `,"costWithSubagents":${stringifyJson(costWithSubagents)}` : "";
  print(`${stringifyJson(session).slice(0, -1)}${family},"events":[`);
  let separator = " ";
  for await (const event of events) {
    print(separator + stringifyJson(event));
    separator = ",";
    await drained();
  }
  print("]}");
}

async function tail(
  id: string,
  options: FilterOptions & { lines: number; follow: boolean },
  command: Command,
): Promise<void> {
  const session = await connect(command).getSession(id);
  const filter = filterOf(options);
  const { seq } = session.head;
  const last = { ...filter, before: seq + 1, order: "desc", limit: options.lines } as const;
  const past =
    options.after === undefined
      ? (await session.getTrajectory(last)).reverse()
      : session.events({ ...filter, before: seq + 1 });

  let interrupted = false;
  const onRetry = (error: Error): void => {
    if (!interrupted) warn(`${error.message} Still trying.`);
    interrupted = true;
  };
  const after = Math.max(seq, options.after ?? 0);
  for (const events of [past, options.follow ? session.follow({ ...filter, after, onRetry }) : []]) {
    for await (const event of events) {
      interrupted = false;
      if (wantsJson(command)) printJson(event, 0);
      else print(eventLine(event, options));
      await drained();
    }
  }
}
