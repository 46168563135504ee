import { setTimeout } from "node:timers/promises";
import { type DSHClient, pollDelayMs, type SessionHandle } from "dsh-trajectory";
import { type Agent, takeTurn } from "./turn.ts";

export interface Setup extends Pick<Agent, "model" | "folder" | "log"> {
  client: DSHClient;
  spoolDir?: string;
  signal?: AbortSignal;
}

/** Answers each user message of a session, and of every fork of it, until the signal aborts. */
export async function serve(setup: Setup, sessionId: string): Promise<void> {
  await Promise.all([answerMessages(setup, sessionId), serveForks(setup, sessionId)]);
}

async function answerMessages(setup: Setup, sessionId: string): Promise<void> {
  const { client, spoolDir, signal, log } = setup;
  const session = client.session(sessionId);
  const recorder = client.recorder(sessionId, { spoolDir });
  // An answer may still be in the spool from the last run.
  await recorder.flush();
  let seen = await answeredUpTo(session);
  log(`Following ${sessionId}`);
  for await (const { seq } of session.follow({
    eventType: "user.message",
    view: "active",
    after: seen,
    signal,
  })) {
    if (seq <= seen) continue;
    // The message is in the log already, so the turn reads it from there and does not record it.
    try {
      seen = await takeTurn({ ...setup, session, recorder });
    } catch (error) {
      recorder.record({ type: "error.occurred", data: { message: (error as Error).message } });
      log(`${sessionId} failed: ${JSON.stringify((error as Error).message)}`);
    }
    await recorder.flush();
  }
  await recorder.close();
}

/** A message sent while no agent was running still gets its answer. One that a fork inherited does not. */
async function answeredUpTo(session: SessionHandle): Promise<number> {
  const eventType = ["user.message", "agent.message"] as const;
  const [last] = await session.getTrajectory({ eventType, view: "active", order: "desc", limit: 1 });
  if (!last) return 0;
  return last.type === "user.message" && !last.inherited ? last.seq - 1 : last.seq;
}

async function serveForks(setup: Setup, parent: string): Promise<void> {
  const { client, signal, log } = setup;
  const complain = (error: Error): void => log(`Cannot follow a fork of ${parent}: ${error.message}`);
  const served = new Map<string, Promise<void>>();
  let changedAt = Date.now();
  while (!signal?.aborted) {
    try {
      for await (const { id, relation } of client.listSessions({ parent })) {
        if (relation !== "fork" || served.has(id)) continue;
        served.set(id, serve(setup, id).catch(complain));
        changedAt = Date.now();
      }
    } catch (error) {
      complain(error as Error);
    }
    await setTimeout(pollDelayMs(Date.now() - changedAt), undefined, { signal }).catch(() => undefined);
  }
  await Promise.all(served.values());
}
