/** An agent's newest logs on this machine, and what the service has received of them. */
import { stat } from "node:fs/promises";
import { isKind, messageOf, minuteMs, plural } from "@trajectory/core";
import { type EventItem, findLogs, Sources } from "@trajectory/importers";
import type { DSHClient } from "@trajectory/sdk";
import pMap from "p-map";
import { type AgentName, logFolders } from "../agent-homes.ts";
import { includedFolder, isIncluded } from "../capture/included.ts";
import { isFollowed } from "../capture/scanner.ts";
import { ownCommandLine } from "../own-command.ts";
import { formatTime } from "../terminal/time.ts";
import type { Finding } from "./finding.ts";
import { askAgain } from "./service.ts";

const logsLookedUpMax = 10;
const eventsLookedAtMax = 100;
/** A log may run this far ahead of the service. Claude Code's hooks send only at the end of a turn. */
const lagMsMax = 30 * minuteMs;

export interface AgentLog {
  path: string;
  changedAt: number;
  /** The agent worked in the folder that the command runs in. */
  here: boolean;
  /** When the service last received an event of the log, and a call from the guard. Zero is never, or not lately. */
  deliveredAt: number;
  guardedAt: number;
}

export interface AgentLogs {
  count: number;
  /** Undefined if the service cannot be asked. */
  newest: AgentLog[] | undefined;
  /** Why the service, although it was asked, gave no answer. */
  fault?: string;
}

export async function findAgentLogs(agent: AgentName, client: DSHClient | undefined): Promise<AgentLogs> {
  const files: { path: string; changedAt: number }[] = [];
  for (const folder of logFolders(agent)) {
    for await (const { path, error } of findLogs(folder)) {
      const stats = !error && isFollowed(path) && (await stat(path).catch(() => undefined));
      if (stats) files.push({ path, changedAt: stats.mtimeMs });
    }
  }
  if (!client) return { count: files.length, newest: undefined };
  const newest = files.sort((a, b) => b.changedAt - a.changedAt).slice(0, logsLookedUpMax);
  const lookUp = async (file: (typeof files)[number]): Promise<AgentLog[]> => {
    // A file that is no log, or that the agent has only just opened, has nothing to deliver.
    const first = await firstEvent(file.path).catch(() => undefined);
    if (!first) return [];
    const here = isIncluded([includedFolder(".")], first.cwd);
    const times = await lastReceived(client, first.sessionId);
    return times ? [{ ...file, here, ...times }] : [];
  };
  try {
    return { count: files.length, newest: (await pMap(newest, lookUp, { concurrency: 3 })).flat() };
  } catch (error) {
    return { count: files.length, newest: undefined, fault: messageOf(error) };
  }
}

async function firstEvent(path: string): Promise<EventItem | undefined> {
  for await (const source of new Sources().in({ path, bytes: 0, named: true, subagent: false }))
    for await (const item of source.items()) if (item.kind === "event") return item;
  return undefined;
}

/** Undefined for a session that was purged, since nothing can deliver its log again. */
async function lastReceived(
  client: DSHClient,
  sessionId: string,
): Promise<Pick<AgentLog, "deliveredAt" | "guardedAt"> | undefined> {
  const times = { deliveredAt: 0, guardedAt: 0 };
  try {
    for await (const event of client.session(sessionId).events({ order: "desc", limit: eventsLookedAtMax })) {
      if (event.inherited || event.type === "session.created") break;
      if (!event.verified) times.deliveredAt ||= event.receivedAt;
      else if (event.data.name === "guard") times.guardedAt ||= event.receivedAt;
    }
  } catch (error) {
    if (isKind(error, "gone")) return undefined;
    if (!isKind(error, "not_found")) throw error;
  }
  return times;
}

/** Work elsewhere may be left out on purpose, so only a log of this folder that was not delivered is a problem. */
export function checkLogs(agent: AgentName, { count, newest, fault }: AgentLogs): Finding {
  const check = `${agent} logs`;
  const found = `${plural(count, "log")} in ${logFolders(agent)[0]}`;
  if (count === 0) return { check, status: "ok", detail: `${found}.` };
  const unknown = `${found}. Whether they were delivered is unknown.`;
  if (fault) return { check, status: "problem", detail: `${unknown} ${fault}`, fix: askAgain };
  if (!newest) return { check, status: "note", detail: unknown };
  const deliveredAt = Math.max(0, ...newest.map((log) => log.deliveredAt));
  const detail = deliveredAt
    ? `${found}, last delivered ${formatTime(deliveredAt)}.`
    : `${found}. The service has none of the newest, or this key may not read them.`;
  const fix = `Keep this running: ${ownCommandLine("watch", "--include", process.cwd())}`;
  const behind = newest.find((log) => log.here && log.changedAt > log.deliveredAt + lagMsMax);
  if (!behind) return deliveredAt ? { check, status: "ok", detail } : { check, status: "note", detail, fix };
  const missing = `${behind.path} has work in this folder from ${formatTime(behind.changedAt)} that was not delivered.`;
  return { check, status: "problem", detail: `${detail} ${missing}`, fix };
}
