import { stringifyJson } from "../base/json/exact.ts";
import { asObject, asString, type Json, type JsonObject } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { preview } from "../base/text.ts";
import { eventIdPattern, type RecordedEvent } from "../events/event.ts";
import { rulingOf } from "../events/ruling.ts";
import { BoundedMap } from "./bounded.ts";
import { detached, excerpt } from "./content.ts";
import { type Counters, countersOf } from "./counters.ts";
import { type Link, linkOf, settles } from "./pairing.ts";
import { countEvent, emptyTally, type Tally } from "./tally.ts";

export interface OpenCall {
  seq: number;
  id: string;
  tool: string | null;
  timestamp: number;
}

export interface PendingApproval extends OpenCall {
  riskLevel: string | null;
  toolCallId: string | null;
  /** The start of the request's params. */
  summary: string;
  actor: string;
  /** The agent said that it would wait for a verified decision, so a claimed one does not settle it. */
  live: boolean;
  /** The rule that asks, and when it denies the call unless a person has answered. */
  rule?: string;
  expiresAt?: number;
  /** A fork copied it. The agent that asked looks for the answer in the parent, not here. */
  inherited?: true;
}

/** Where a session stands at one event, from the events on the line that ends there. */
export interface State {
  seq: number;
  eventId: string;
  config: JsonObject;
  pendingApprovals: PendingApproval[];
  openCalls: OpenCall[];
  counters: Counters;
  /** How many items were left out to keep the state within its limits. */
  omitted: { pendingApprovals: number; openCalls: number; configKeys: number };
}

/** A state as a snapshot stores it. It is plain JSON, and lists every request that waits. */
export interface StoredState extends State {
  tally: Tally;
  /** Results and decisions that came before their call or request, each with whether it is verified. */
  early?: [key: string, verified: boolean][];
}

const nameCharsMax = 100;

const nameIn = (value: unknown): string | null =>
  typeof value === "string" ? detached(preview(value, nameCharsMax)) : null;

const keyOf = (role: Link["role"], id: string): string => `${role} ${id}`;

/**
 * Folds the events of one line, in order, into a state. It pairs events as `SessionFold` does, but keeps only
 * what is still open, because it is stored with every snapshot.
 */
export class LineState {
  #at: Pick<State, "seq" | "eventId">;
  readonly #config = new Map<string, { value: Json | undefined; chars: number }>();
  #configChars = 0;
  readonly #pending: Map<string, PendingApproval>;
  readonly #calls = new BoundedMap<string, OpenCall>(limits.stateItemsMax, () => this.#omitted.openCalls++);
  readonly #early = new BoundedMap<string, boolean>(limits.stateItemsMax);
  readonly #tally: Tally;
  readonly #omitted: State["omitted"];

  constructor(from?: StoredState) {
    this.#at = { seq: from?.seq ?? 0, eventId: from?.eventId ?? "" };
    this.#omitted = { pendingApprovals: 0, openCalls: 0, configKeys: 0, ...from?.omitted };
    this.#pending = new Map(from?.pendingApprovals.map((approval) => [approval.id, approval]));
    for (const call of from?.openCalls ?? []) this.#calls.set(call.id, call);
    for (const [key, verified] of from?.early ?? []) this.#early.set(key, verified);
    this.#tally = structuredClone(from?.tally) ?? emptyTally();
    this.#configure(from?.config ?? {});
  }

  add(event: RecordedEvent, inherited = false): void {
    const { seq, id, type, data } = event;
    this.#at = { seq, eventId: id };
    countEvent(this.#tally, event);
    if (type === "session.created" || type === "session.config_changed")
      this.#configure(asObject(data.config));
    const link = linkOf(event);
    if (link && eventIdPattern.test(link.id)) this.#pair(link, event, inherited);
  }

  #pair({ role, id }: Link, event: RecordedEvent, inherited: boolean): void {
    const { seq, timestamp, data } = event;
    if (role === "call") {
      if (!this.#early.delete(keyOf("result", id)))
        this.#calls.set(id, { seq, id, tool: nameIn(data.tool), timestamp });
    } else if (role === "request") {
      const request = { ...pendingApprovalOf(event), ...(inherited && { inherited }) };
      const verified = this.#early.get(keyOf("decision", id));
      this.#early.delete(keyOf("decision", id));
      if (verified === undefined || !settles(request, { verified })) this.#pending.set(id, request);
    } else if (role === "result") {
      if (!this.#calls.delete(id)) this.#early.set(keyOf(role, id), false);
    } else {
      const request = this.#pending.get(id);
      if (!request)
        this.#early.set(keyOf(role, id), event.verified ?? this.#early.get(keyOf(role, id)) ?? false);
      else if (settles(request, event)) this.#pending.delete(id);
    }
  }

  #configure(changed: JsonObject): void {
    for (const [name, value] of Object.entries(changed)) {
      const chars = name.length + stringifyJson(value).length;
      this.#configChars -= this.#config.get(name)?.chars ?? 0;
      if (this.#configChars + chars <= limits.stateConfigCharsMax) {
        this.#config.set(name, { value, chars });
        this.#configChars += chars;
      } else {
        this.#config.delete(name);
        this.#omitted.configKeys++;
      }
    }
  }

  /** Every request that waits, oldest first. None is ever dropped, because a person has yet to see it. */
  get pendingApprovals(): PendingApproval[] {
    return [...this.#pending.values()];
  }

  /** The requests to put before a person: those that were made in this session. */
  get ownApprovals(): PendingApproval[] {
    return this.pendingApprovals.filter(({ inherited }) => !inherited);
  }

  get stored(): StoredState {
    return {
      ...this.state,
      pendingApprovals: this.pendingApprovals,
      tally: this.#tally,
      early: [...this.#early],
    };
  }

  get state(): State {
    const pendingApprovals = this.pendingApprovals.slice(0, limits.stateItemsMax);
    return {
      ...this.#at,
      config: Object.fromEntries([...this.#config].map(([name, { value }]) => [name, value])),
      pendingApprovals,
      openCalls: [...this.#calls.values()],
      counters: countersOf(this.#tally),
      omitted: { ...this.#omitted, pendingApprovals: this.#pending.size - pendingApprovals.length },
    };
  }
}

function pendingApprovalOf(event: RecordedEvent): PendingApproval {
  const { seq, id, timestamp, actor, data } = event;
  const ruling = rulingOf(event);
  const toolCallId = asString(data.toolCallId) ?? "";
  return {
    seq,
    id,
    tool: nameIn(data.tool),
    timestamp,
    riskLevel: nameIn(data.riskLevel),
    toolCallId: eventIdPattern.test(toolCallId) ? toolCallId : null,
    summary: data.params === undefined ? "" : excerpt(stringifyJson(data.params)),
    actor,
    live: data.live === true,
    ...(ruling && { rule: ruling.rule, expiresAt: ruling.expiresAt }),
  };
}
