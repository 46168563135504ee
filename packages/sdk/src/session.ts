import { isKind, type JsonObject, TrajectoryError } from "@trajectory/core";
import { acknowledges } from "@trajectory/core/events";
import {
  type ApprovalRequest,
  approvalEvent,
  type Decision,
  type Verdict,
  waitForVerdict,
} from "./approvals.ts";
import {
  type AppendLinesOptions,
  type AppendTotals,
  appendLines,
  type Placement,
  postEvents,
} from "./batches.ts";
import { asJson, encodeEvent, newEventId } from "./encode.ts";
import { type GuardOptions, type GuardVerdict, guardCall, type ProposedCall, requesterOf } from "./guard.ts";
import { idSegment, sessionPath } from "./paths.ts";
import { type FollowOptions, followEvents, listItems, type ReadOptions, readEvents } from "./reading.ts";
import type {
  AppendResult,
  ContextFormat,
  CostOptions,
  CostWithSubagents,
  EventInput,
  ExportFormat,
  Listener,
  SessionContext,
  SessionCost,
  SessionEvent,
  SessionInfo,
  SessionReport,
  SessionState,
  SnapshotInfo,
} from "./shapes.ts";
import type { RequestOptions, Transport } from "./transport.ts";
import { type WaitOptions, waitForEvent } from "./waiting.ts";

export interface AppendOptions extends Placement {
  /** Fail with `unexpected_seq` unless the session's last `seq` is this. */
  expectedSeq?: number;
  signal?: AbortSignal;
}

export type SlowOptions = Pick<RequestOptions, "signal" | "onWait">;

/** The calls on one session. It need not exist yet: the first append creates it. */
export class SessionHandle {
  readonly #transport: Transport;

  constructor(
    transport: Transport,
    readonly id: string,
  ) {
    this.#transport = transport;
  }

  #get<T>(rest: string, options?: RequestOptions): Promise<T> {
    return this.#transport.json("GET", sessionPath(this.id, rest), options);
  }

  /** Calls a route that stores one event, whose id is `eventId` unless the server chooses it. */
  async #postEvent(rest: string, eventId: string | undefined, body: object): Promise<AppendResult> {
    const result = await this.#transport.json<AppendResult>("POST", sessionPath(this.id, rest), {
      body,
      idempotent: eventId !== undefined,
      accepts: (answer) => acknowledges(answer, [eventId]),
    });
    return this.#transport.headHints.note(this.id, result);
  }

  /** The session as it is now. */
  async refresh(): Promise<Session> {
    return describedSession(this.#transport, await this.#get(""));
  }

  /** Stores events, all or none. Those without an id get one here, so that a retry cannot double them. */
  async append(
    events: EventInput | readonly EventInput[],
    options: AppendOptions = {},
  ): Promise<AppendResult> {
    const { expectedSeq, project, owner, signal } = options;
    const identified = [events].flat().map((event) => ({ ...event, id: event.id ?? newEventId() }));
    const lines = identified.map(encodeEvent);
    const expected = expectedSeq === undefined ? "" : `,"expectedSeq":${JSON.stringify(expectedSeq)}`;
    const json = `{"events":[${lines.join(",")}]${expected}}`;
    const ids = identified.map(({ id }) => id);
    return postEvents(this.#transport, this.id, ids, { json, project, owner, signal });
  }

  /**
   * Stores any number of events that are already lines of JSON, in order and digit for digit, in batches
   * that fit a request. Each line must have an `id`, since a batch whose answer is lost is sent again.
   */
  appendLines(
    lines: Iterable<string> | AsyncIterable<string>,
    options: AppendLinesOptions = {},
  ): Promise<AppendTotals> {
    return appendLines(this.#transport, this.id, lines, options);
  }

  /** The events, fetched a page at a time as you go. */
  events(options: ReadOptions = {}): AsyncGenerator<SessionEvent> {
    return readEvents(this.#transport, this.id, options);
  }

  /** The events as one list. */
  async getTrajectory(options: ReadOptions = {}): Promise<SessionEvent[]> {
    const events: SessionEvent[] = [];
    for await (const event of this.events(options)) events.push(event);
    return events;
  }

  async getEvent(eventId: string): Promise<SessionEvent> {
    return this.#get(`/events/${idSegment("event", eventId)}`);
  }

  /** The events past `after`, then each new one as it arrives, until `signal` aborts. */
  follow(options: FollowOptions = {}): AsyncGenerator<SessionEvent> {
    return followEvents(this.#transport, this.id, options);
  }

  /** A new session with this one's events up to and including `afterEvent`. */
  async fork({
    afterEvent,
    id,
    ...slow
  }: { afterEvent: string; id?: string } & SlowOptions): Promise<Session> {
    const post = (idempotencyKey?: string): Promise<SessionInfo> =>
      this.#transport.json("POST", sessionPath(this.id, "/fork"), {
        body: { afterEvent, id, idempotencyKey },
        idempotent: idempotencyKey !== undefined,
        accepts: describesSession(id),
        ...slow,
      });
    const info = await post(newEventId()).catch((error: unknown) => {
      // Release 0.1.0 refuses the key, and makes nothing. Without a key, a lost answer is not retried.
      if (isKind(error, "invalid") && error.message.includes('unknown field "idempotencyKey"')) return post();
      throw error;
    });
    return describedSession(this.#transport, info);
  }

  /**
   * Goes on from `toEvent`. The events after it are kept, and marked `restoredAway`. With `expectedSeq`, it is refused
   * as `unexpected_seq` unless the head is still there, so that nothing is set aside unseen.
   */
  async restore({ toEvent, expectedSeq }: { toEvent: string; expectedSeq?: number }): Promise<AppendResult> {
    const id = newEventId();
    return this.#postEvent("/restore", id, { toEvent, id, expectedSeq });
  }

  /** Appends a `user.message` and returns it; with `wait`, returns the next `agent.message` instead. */
  async send(text: string, options: WaitOptions = {}): Promise<SessionEvent> {
    const sent = await this.#appendOne({ type: "user.message", data: { content: text } }, options);
    return options.wait === undefined ? this.getEvent(sent.id) : this.waitForAnswer(sent, options);
  }

  /** The first `agent.message` after a message that was sent earlier. */
  waitForAnswer({ seq }: { seq: number }, options: WaitOptions = {}): Promise<SessionEvent> {
    const answer = { description: "agent answered", eventType: "agent.message", after: seq } as const;
    return waitForEvent(this.#transport, this.id, answer, options);
  }

  /** The agent that takes this session's messages, or null if none is known to. */
  async getListener(): Promise<Listener | null> {
    const accepts = (answer: JsonObject): boolean => "listener" in answer;
    return (await this.#get<{ listener: Listener | null }>("/listener", { accepts })).listener;
  }

  /**
   * Records a call before it runs, holds it against the team's rules, and waits for a person if one must be asked.
   * Run the call only if `allowed` is true. A failure is a denial too; only `signal` makes this reject.
   */
  guard(
    { tool, params, callId = newEventId(), cwd, agent }: ProposedCall,
    options: GuardOptions = {},
  ): Promise<GuardVerdict> {
    return guardCall(
      requesterOf(this.#transport),
      this.id,
      { tool, params: asJson(params), callId, cwd, agent },
      options,
    );
  }

  /** Asks, then waits until someone else decides through the server. */
  async requestApproval(request: ApprovalRequest, options: WaitOptions = {}): Promise<Verdict> {
    const asked = await this.#appendOne(approvalEvent(request), options);
    return waitForVerdict(this.#transport, this.id, asked, options);
  }

  /** Waits for the decision on a request made earlier, after a timeout or a restart. */
  async waitForDecision(approvalId: string, options: WaitOptions = {}): Promise<Verdict> {
    const request = await this.getEvent(approvalId);
    if (request.type !== "tool.approval.requested") {
      const message = `${approvalId} is a ${request.type} event, not a request for approval.`;
      throw new TrajectoryError("invalid", "invalid_request", message);
    }
    return waitForVerdict(this.#transport, this.id, request, options);
  }

  async decide(approvalId: string, decision: Decision, reason?: string): Promise<AppendResult> {
    return this.#postEvent(`/approvals/${idSegment("event", approvalId)}`, undefined, { decision, reason });
  }

  /** Config, pending approvals, calls with no result and counters, at an event or at the head. */
  async getState({ at, ...slow }: { at?: string } & SlowOptions = {}): Promise<SessionState> {
    return this.#get("/state", { query: { at }, ...slow });
  }

  /** The active line as messages for a model's API. */
  async getContext(
    options: { format?: ContextFormat; at?: string } & SlowOptions = {},
  ): Promise<SessionContext> {
    const { format = "openai", at, ...slow } = options;
    return this.#get("/context", { query: { format, at }, ...slow });
  }

  async getSnapshots(): Promise<SnapshotInfo[]> {
    const snapshots: SnapshotInfo[] = [];
    const path = sessionPath(this.id, "/snapshots");
    for await (const item of listItems<SnapshotInfo>(this.#transport, path, "snapshots", {}))
      snapshots.push(item);
    return snapshots;
  }

  async getReport(options: SlowOptions = {}): Promise<SessionReport> {
    return this.#get("/report", options);
  }

  /** What the session cost, by model and for each of `runs`. */
  async getCost({ at, runs, events, ...slow }: CostOptions & SlowOptions = {}): Promise<SessionCost> {
    return this.#get("/cost", { query: { at, runs: runs?.join() || undefined, events }, ...slow });
  }

  /** Its cost with that of the subagents that you may read. Undefined from a server that has no prices. */
  async getCostWithSubagents(): Promise<CostWithSubagents | undefined> {
    const query = { subagents: "true" };
    return (await this.#get<{ costWithSubagents?: CostWithSubagents }>("", { query })).costWithSubagents;
  }

  /** The exported file, as it arrives. Pass it to `writeFile` or `pipeline`. */
  export(format: ExportFormat, options: { store?: boolean } & SlowOptions = {}): AsyncGenerator<Uint8Array> {
    const { store, ...slow } = options;
    return this.#transport.bytes("GET", sessionPath(this.id, "/export"), {
      query: { format, store },
      ...slow,
    });
  }

  async #appendOne(event: EventInput, { signal }: WaitOptions): Promise<{ id: string; seq: number }> {
    const id = newEventId();
    const { events, head } = await this.append({ ...event, id }, { signal });
    return events.find((receipt) => receipt.id === id) ?? { id, seq: head.seq };
  }
}

/** A session's calls, and its fields as they were when it was fetched. */
export type Session = SessionHandle & Readonly<SessionInfo>;

/** Tests that an answer is a new session: the one with this id, if the caller chose one. */
export function describesSession(id: string | undefined): (answer: JsonObject) => boolean {
  return (answer) => "head" in answer && typeof answer.id === "string" && answer.id === (id ?? answer.id);
}

export function describedSession(transport: Transport, info: SessionInfo): Session {
  transport.headHints.note(info.id, info);
  // A field that a newer server adds must not hide a method.
  const known = Object.entries(info).filter(([name]) => !(name in SessionHandle.prototype));
  return Object.assign(
    new SessionHandle(transport, info.id),
    Object.fromEntries(known) as unknown as SessionInfo,
  );
}
