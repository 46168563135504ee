/** Hands the harness the messages that people send to its sessions, and to forks of them, while it runs. */
import { randomUUID } from "node:crypto";
import { asString, isKind, limits, messageOf, pollDelayMs, secondMs } from "@trajectory/core";
import { contentText } from "@trajectory/core/session";
import { sentMessageId } from "@trajectory/importers/ids";
import { type DSHClient, type Listener, type SessionEvent, sessionPath } from "@trajectory/sdk";
import { pause } from "@trajectory/sdk/internal";
import { resumeSession } from "../resume/resume.ts";
import type { Harness, HarnessAgent, HarnessSession } from "./harness.ts";
import type { Recording } from "./recording.ts";

const renewMs = limits.listenerLeaseMs / 3;
const leaveMsMax = 2 * secondMs;

/** A session of the service whose messages are read. */
interface Followed {
  /** The harness's session that continues it. A fork has none until its first message. */
  live?: HarnessSession | undefined;
  /** The agent's folder. A fork works in its parent's, whatever the one who forked it has written into its config. */
  cwd: string | undefined;
  reading?: boolean;
  stop: AbortController;
}

/** A prompt that an importer or this plugin recorded has been answered already. Its id has a colon, as in `message:1`. */
const wasSent = ({ id, erased }: SessionEvent): boolean => !id.includes(":") && !erased;

export class Inbox {
  readonly #holder = randomUUID();
  readonly #followed = new Map<string, Followed>();

  constructor(
    private readonly harness: Harness,
    private readonly client: DSHClient,
    private readonly agentName: string,
    private readonly warn: (text: string) => void,
  ) {}

  open(live: HarnessSession, { sessionId, recorder }: Recording): void {
    const followed = this.#followed.get(sessionId) ?? {
      cwd: asString(live.header.cwd),
      stop: new AbortController(),
    };
    this.#followed.set(sessionId, Object.assign(followed, { live }));
    // A session can be listened to once the server has its first event.
    void recorder.flush().then(() => this.#listen(sessionId, followed, live));
  }

  async close(session: HarnessSession): Promise<void> {
    for (const [sessionId, followed] of this.#followed) {
      if (followed.live !== session) continue;
      this.#forget(sessionId, followed);
      const options = {
        query: { holder: this.#holder },
        retries: 0,
        signal: AbortSignal.timeout(leaveMsMax),
      };
      // A lease that cannot be given up ends by itself within a minute.
      await this.client
        .request("DELETE", sessionPath(sessionId, "/listener"), options)
        .catch(() => undefined);
    }
  }

  #forget(sessionId: string, followed: Followed): void {
    followed.stop.abort();
    if (this.#followed.get(sessionId) === followed) this.#followed.delete(sessionId);
  }

  async #lease(sessionId: string, signal: AbortSignal): Promise<Listener> {
    const body = { holder: this.#holder, agent: this.agentName, forks: true };
    const path = sessionPath(sessionId, "/listener");
    return (await this.client.request<{ listener: Listener }>("PUT", path, { body, signal })).listener;
  }

  /** Keeps the session's lease, and looks out for its forks. */
  async #listen(sessionId: string, followed: Followed, live: HarnessSession): Promise<void> {
    const { signal } = followed.stop;
    const forks = new Map<string, Followed>();
    let [since, renewAt, changedAt, lastProblem] = [0, 0, performance.now(), ""];
    // After a restore another of the harness's sessions takes over, and with it this loop's work.
    while (!signal.aborted && (followed.live ?? live) === live) {
      try {
        if (performance.now() >= renewAt) {
          ({ since } = await this.#lease(sessionId, signal));
          renewAt = performance.now() + renewMs;
        }
        void this.#read(sessionId, followed, since);
        for await (const { id, relation } of this.client.listSessions({ parent: sessionId, signal })) {
          if (relation !== "fork" || this.#followed.has(id)) continue;
          const fork = { cwd: followed.cwd, stop: new AbortController() };
          forks.set(id, fork);
          this.#followed.set(id, fork);
          void this.#read(id, fork, since);
          changedAt = performance.now();
        }
        lastProblem = "";
      } catch (error) {
        const problem = messageOf(error);
        if (!signal.aborted && problem !== lastProblem)
          this.warn(`Cannot listen to ${sessionId}: ${problem}`);
        lastProblem = problem;
      }
      await pause(pollDelayMs(performance.now() - changedAt), signal).catch(() => undefined);
    }
    for (const [id, fork] of forks) if (!fork.live) this.#forget(id, fork);
  }

  /** Takes each message that was received at `since` or later. An older one may have been meant for another time. */
  async #read(sessionId: string, followed: Followed, since: number): Promise<void> {
    if (followed.reading) return;
    followed.reading = true;
    const { signal } = followed.stop;
    const eventType = ["user.message", "session.restored"] as const;
    let restored = false;
    try {
      for await (const event of this.client
        .session(sessionId)
        .follow({ eventType, view: "active", signal })) {
        if (event.inherited || event.receivedAt < since) continue;
        if (event.type === "session.restored") restored = true;
        else if (wasSent(event) && (await this.#take(event, followed, restored))) restored = false;
      }
    } catch (error) {
      this.warn(`No longer listening to ${sessionId}: ${messageOf(error)}`);
      followed.stop.abort();
    }
  }

  /** Returns whether the harness got the message. If it could not take it, the session says why. */
  async #take(message: SessionEvent, followed: Followed, restored: boolean): Promise<boolean> {
    const { sessionId } = message;
    try {
      // An agent may have taken it and ended since. Its record of the message then follows it in the session.
      const search = { after: message.seq, q: sentMessageId(message.id), limit: 1 };
      if ((await this.client.session(sessionId).getTrajectory(search)).length > 0) return false;
      await this.#lease(sessionId, followed.stop.signal);
      const running = !restored && followed.live && this.harness.get("agents").get(followed.live.id);
      (running || (await this.#resume(message, followed))).followup({
        id: sentMessageId(message.id),
        role: "user",
        content: [{ type: "text", text: contentText(message.data.content) }],
        source: { kind: "user" },
      });
      return true;
    } catch (error) {
      // Another agent holds the lease, and answers.
      if (followed.stop.signal.aborted || (isKind(error, "conflict") && error.code === "listener_exists"))
        return false;
      const problem = `DeepSeek Harness could not take the message ${message.id}: ${messageOf(error)}`;
      this.warn(problem);
      const event = {
        type: "error.occurred",
        data: { code: "message_not_taken", message: problem },
      } as const;
      await this.client
        .session(sessionId)
        .append(event)
        .catch(() => undefined);
      return false;
    }
  }

  /** Starts an agent on the session's line as it stood before this message. */
  async #resume({ sessionId, seq }: SessionEvent, { cwd }: Followed): Promise<HarnessAgent> {
    const session = this.client.session(sessionId);
    const [previous] = await session.getTrajectory({ before: seq, view: "active", order: "desc", limit: 1 });
    const options = { agent: "dsh", at: previous?.id, cwd: cwd ?? process.cwd() } as const;
    const { agentSessionId: resumeSessionId } = await resumeSession(this.client, sessionId, options);
    const { provider, model } = this.harness.get("agentDefaultModel").currentSelection();
    return (await this.harness.get("agents").resume({ resumeSessionId, agentOptions: { provider, model } }))
      .agent;
  }
}
