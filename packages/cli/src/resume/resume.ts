import { randomUUID } from "node:crypto";
import { realpath, stat } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { asString, isKind, messageOf, TrajectoryError } from "@trajectory/core";
import { type Caller, checkAppend, requireRole, writingRoles } from "@trajectory/core/auth";
import { type Access, isProposal, Line, type RecordedEvent, type Restore } from "@trajectory/core/events";
import { History } from "@trajectory/importers/resume";
import type { DSHClient } from "@trajectory/sdk";
import { isTransient } from "@trajectory/sdk/internal";
import { type AgentName, agentHome, homeVariables } from "../agent-homes.ts";
import { recordsOf } from "../records.ts";
import { findEvent } from "../sessions/event-reference.ts";
import { agents, type Launch, launchOf } from "./agents.ts";
import { NewFiles } from "./new-files.ts";
import { notesOnAccess, notesOnFiles, notesOnHistory } from "./notes.ts";
import { settingsFor } from "./settings.ts";

export interface ResumeOptions {
  agent: AgentName;
  /** Fork after this event, named by id or `seq`, and continue the fork. */
  afterEvent?: string;
  /** Without a fork: give the agent the line only as far as this event, because the caller gives it the rest. */
  at?: string;
  cwd?: string;
  message?: string;
}

export interface Resumed {
  /** The session in which the agent's work will be recorded. */
  sessionId: string;
  agentSessionId: string;
  path: string;
  launch: Launch;
  /** What the user should know before going on. */
  notes: string[];
}

/** Writes a session's line as a log of the agent's. The fork comes last, so that no error leaves one behind. */
export async function resumeSession(client: DSHClient, id: string, options: ResumeOptions): Promise<Resumed> {
  const { agent: name, afterEvent, at, message } = options;
  const caller = await client.me();
  requireRole(caller, writingRoles, "resume a session");

  const events: RecordedEvent[] = [];
  for await (const block of recordsOf(client, id)) for (const { event } of block) events.push(event);
  const reference = afterEvent ?? at;
  const point = reference === undefined ? undefined : findEvent(events, id, reference);
  const access = events.findLast((event) => event.access)?.access;
  if (access && afterEvent === undefined) requireAppend(caller, { sessionId: id, access }, events.length);
  const restores = events.flatMap(({ seq, toSeq }): Restore[] => (toSeq === undefined ? [] : [[seq, toSeq]]));
  const line = new Line(restores, point?.seq ?? events.length);
  const history = new History(events.filter(({ seq }) => line.has(seq)));
  if (history.turns.length === 0) {
    const where = point ? ` up to ${point.id}` : "";
    throw new TrajectoryError(
      "invalid",
      "no_messages",
      `Session ${id} has no messages${where} to resume from.`,
    );
  }

  const agent = agents[name];
  const { cwd, notes } = await workingFolder(options.cwd, asString(history.config.cwd));
  const { guards, projectFile } = await settingsFor(name, cwd);
  if (!guards && events.some(isProposal)) {
    const fix = `To keep the rules, first run there: trajectory setup ${name} --guard --write`;
    notes.push(`This session was guarded, but no guard was found for ${agent.title} in ${cwd}. ${fix}`);
  }
  const now = Date.now();
  const uuid = uuidAt(now);
  // Codex's and Claude Code's telemetry names only their own id, and so finds a fork that has that id too.
  const sessionId = afterEvent === undefined ? id : uuid;
  const home = agentHome(name);
  const log = await agent.store.logOf({ history, sessionId, uuid, now, home, cwd });
  notes.push(...notesOnHistory(history, agent), ...notesOnFiles(events, line, history.commit));
  if (access) notes.push(...notesOnAccess(caller, access, afterEvent !== undefined));

  const files = new NewFiles();
  try {
    for (const file of [log, ...(agent.files?.(log) ?? [])]) {
      await files.create(file).catch((error: unknown) => {
        const advice = `Make it writable, or set ${homeVariables[name]}.`;
        throw new Error(`Cannot write to ${agent.title}'s folder ${home} (${messageOf(error)}). ${advice}`);
      });
    }
    if (point && afterEvent !== undefined) await fork(client, id, point.id, sessionId);
  } catch (error) {
    await files.remove();
    throw error;
  }
  const { agentSessionId, path } = log;
  return {
    sessionId,
    agentSessionId,
    path,
    launch: launchOf(name, log, { cwd, message, projectFile }),
    notes,
  };
}

/** A fork whose answer was lost may exist, and is then as good as any. */
async function fork(client: DSHClient, parentId: string, afterEvent: string, id: string): Promise<void> {
  try {
    await client.session(parentId).fork({ afterEvent, id });
  } catch (error) {
    if (!isTransient(error)) throw error;
    await client.getSession(id).catch((failure: unknown) => {
      if (isKind(failure, "not_found")) throw error;
      const advice = `Whether the fork was made is unknown. If ${id} exists, resume it without --after-event.`;
      throw new TrajectoryError(error.kind, error.code, `${error.message} ${advice}`);
    });
  }
}

/** The server has the last word, but would have it only after the agent had done its work. */
function requireAppend(
  caller: Caller,
  session: { sessionId: string; access: Access },
  lastSeq: number,
): void {
  try {
    checkAppend(caller, session, ["tool.call"]);
  } catch (error) {
    if (!isKind(error, "forbidden")) throw error;
    const message = `Session ${session.sessionId} is ${session.access.owner}'s, so you may not add to it. Fork it with --after-event ${lastSeq}.`;
    throw new TrajectoryError("forbidden", "forbidden", message);
  }
}

/** A real path, since agents file their logs under the real path of the folder that they run in. */
async function workingFolder(
  named: string | undefined,
  recorded: string | undefined,
): Promise<{ cwd: string; notes: string[] }> {
  const wanted = named ?? (recorded && isAbsolute(recorded) ? recorded : undefined);
  const stats = wanted === undefined ? undefined : await stat(wanted).catch(() => undefined);
  if (wanted && stats?.isDirectory()) return { cwd: await realpath(wanted), notes: [] };
  if (named !== undefined)
    throw new TrajectoryError("invalid", "not_a_folder", `--cwd names ${named}, which is no folder.`);
  const cwd = process.cwd();
  const missing = `The session's folder ${recorded} is not on this machine, so the agent will work in ${cwd}. --cwd names another.`;
  return { cwd, notes: recorded ? [missing] : [] };
}

/** A version 7 UUID (RFC 9562), which is what Codex gives its threads. */
function uuidAt(ms: number): string {
  const time = ms.toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}
