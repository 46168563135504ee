/**
 * How a log that `session resume` wrote names the session that it continues. A hook reads this before every
 * tool call, so the file imports nothing of ours.
 *
 * DeepSeek Harness takes any id but no unknown member, so there the id says it. Codex and Claude Code need a
 * UUID, so there every row that we wrote starts with a `trajectory` member, and the first row's says it.
 */
import { closeSync, openSync, readSync } from "node:fs";

export interface Resumption {
  /** The session that the log continues. */
  sessionId: string;
  /** The log's own id. A copy of the log under another id continues nothing. */
  agentSessionId: string;
}

const markedId = /^([A-Za-z0-9][\w.-]{0,127})\.resumed-[\da-f]{12}$/;
const markedLog = /^\{"trajectory":\{"sessionId":"([A-Za-z0-9][\w.-]{0,127})","agentSessionId":"([\w-]+)"/;
const markBytesMax = 256;

/** The random end of a log's id, which tells one resumption of a session from another. */
const tagOf = (agentSessionId: string): string => agentSessionId.slice(-12);

export const markId = (sessionId: string, uuid: string): string => `${sessionId}.resumed-${tagOf(uuid)}`;

/** What an agent's session continues, if anything. Without `logPath` only the id is asked. */
export function resumptionOf(agentSessionId: string, logPath?: string): Resumption | undefined {
  const sessionId = markedId.exec(agentSessionId)?.[1];
  if (sessionId) return { sessionId, agentSessionId };
  const marked = logPath ? resumptionIn(logPath) : undefined;
  return marked?.agentSessionId === agentSessionId ? marked : undefined;
}

/** The mark at the start of a file. Agents call their hooks before a new log exists, so a missing file has none. */
export function resumptionIn(logPath: string): Resumption | undefined {
  const start = Buffer.alloc(markBytesMax);
  let file: number | undefined;
  try {
    file = openSync(logPath, "r");
    readSync(file, start);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  } finally {
    if (file !== undefined) closeSync(file);
  }
  const [, sessionId, agentSessionId] = markedLog.exec(start.toString("latin1")) ?? [];
  return sessionId && agentSessionId ? { sessionId, agentSessionId } : undefined;
}

/** The id of a resumed log's event. Its session holds other logs' events too, which may use the same ids. */
export const resumedEventId = ({ agentSessionId }: Resumption, id: string): string =>
  `${id}:r${tagOf(agentSessionId)}`;
