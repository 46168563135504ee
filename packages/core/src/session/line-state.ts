import { stringifyJson } from "../base/json/exact.ts";
import { asObject, asString, type Json, type JsonObject } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { preview } from "../base/text.ts";
import { eventIdPattern, type RecordedEvent } from "../events/event.ts";
import { type Counters, countersOf } from "./counters.ts";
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
  /** An agent is waiting for a verified decision, so a claimed one does not settle it. */
  live: boolean;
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

/** A state as a snapshot stores it: with the tally from which its counters come. */
export type StoredState = State & { tally: Tally };

const nameCharsMax = 100;
const summaryCharsMax = 200;

const nameIn = (value: unknown): string | null =>
  typeof value === "string" ? preview(value, nameCharsMax) : null;

/** Folds the events of one line, in order, into a state. */
export class LineState {
  #at: Pick<State, "seq" | "eventId">;
  readonly #config = new Map<string, { value: Json | undefined; chars: number }>();
  #configChars = 0;
  readonly #pending: Map<string, PendingApproval>;
  readonly #calls: Map<string, OpenCall>;
  readonly #tally: Tally;
  readonly #omitted: State["omitted"];

  constructor(from?: StoredState) {
    this.#at = { seq: from?.seq ?? 0, eventId: from?.eventId ?? "" };
    this.#pending = new Map(from?.pendingApprovals.map((approval) => [approval.id, approval]));
    this.#calls = new Map(from?.openCalls.map((call) => [call.id, call]));
    this.#tally = structuredClone(from?.tally) ?? emptyTally();
    this.#omitted = { pendingApprovals: 0, openCalls: 0, configKeys: 0, ...from?.omitted };
    this.#configure(from?.config ?? {});
  }

  add(event: RecordedEvent): void {
    const { seq, id, type, timestamp, data } = event;
    this.#at = { seq, eventId: id };
    countEvent(this.#tally, event);
    if (type === "session.created" || type === "session.config_changed") {
      this.#configure(asObject(data.config));
    } else if (type === "tool.call") {
      this.#omitted.openCalls += keepNewest(this.#calls, { seq, id, tool: nameIn(data.tool), timestamp });
    } else if (type === "tool.result") {
      this.#calls.delete(asString(data.toolCallId) ?? "");
    } else if (type === "tool.approval.requested") {
      this.#omitted.pendingApprovals += keepNewest(this.#pending, pendingFrom(event));
    } else if (type === "tool.approval.resolved") {
      const request = this.#pending.get(asString(data.approvalId) ?? "");
      if (request && (event.verified || !request.live)) this.#pending.delete(request.id);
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

  get stored(): StoredState {
    return { ...this.state, tally: this.#tally };
  }

  get state(): State {
    return {
      ...this.#at,
      config: Object.fromEntries([...this.#config].map(([name, { value }]) => [name, value])),
      pendingApprovals: [...this.#pending.values()],
      openCalls: [...this.#calls.values()],
      counters: countersOf(this.#tally),
      omitted: { ...this.#omitted },
    };
  }
}

function pendingFrom({ seq, id, timestamp, actor, data }: RecordedEvent): PendingApproval {
  const toolCallId = asString(data.toolCallId) ?? "";
  return {
    seq,
    id,
    tool: nameIn(data.tool),
    timestamp,
    riskLevel: nameIn(data.riskLevel),
    toolCallId: eventIdPattern.test(toolCallId) ? toolCallId : null,
    summary: data.params === undefined ? "" : preview(stringifyJson(data.params), summaryCharsMax),
    actor,
    live: data.live === true,
  };
}

/** Adds an item, and returns how many that pushed out. */
function keepNewest<T extends { id: string }>(items: Map<string, T>, item: T): number {
  items.set(item.id, item);
  if (items.size <= limits.stateItemsMax) return 0;
  items.delete(items.keys().next().value as string);
  return 1;
}
