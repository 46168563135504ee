import { isObject } from "../base/json/value.ts";
import type { RecordedEvent } from "./event.ts";

export const ruleActions = ["deny", "ask", "notify", "allow"] as const;

export type RuleAction = (typeof ruleActions)[number];

/**
 * What the rules said of a proposed call. The server writes it as `data.guard` on the proposal, which is a `custom`
 * event, and on the request and the decision that follow from it.
 */
export type Ruling = {
  /** `allow` also when no rule matched. */
  action: RuleAction;
  rule?: string | undefined;
  reason?: string | undefined;
  rulesDigest: string;
  /** The request that a `deny` or an `ask` made. */
  approvalId?: string | undefined;
  /** When an `ask` is denied, unless a person has answered. */
  expiresAt?: number | undefined;
  /** The client let the call run while it could not reach the service, so the action was not carried out. */
  outage?: true | undefined;
};

/** An event's ruling. A client can post the same data, but cannot make its event `verified`. */
export function rulingOf({ verified, data }: Pick<RecordedEvent, "verified" | "data">): Ruling | undefined {
  return verified && isObject(data.guard) ? (data.guard as Ruling) : undefined;
}

/** Whether an event is the server's record of a proposed call. Its data has `callId`, `tool`, `params` and `cwd`. */
export function isProposal(event: Pick<RecordedEvent, "type" | "verified" | "data">): boolean {
  return event.type === "custom" && rulingOf(event) !== undefined;
}

/** Who made a verified decision. A rule's is stored by the request that met the rule, so its actor is the agent. */
export function deciderOf(event: Pick<RecordedEvent, "verified" | "data" | "actor">): string {
  const ruling = rulingOf(event);
  return ruling && event.data.source === "rule" ? `rule:${ruling.rule}` : event.actor;
}

/** Whether a request's deadline has come. */
export const isOverdue = ({ expiresAt }: { expiresAt?: number | undefined }, now: number): boolean =>
  expiresAt !== undefined && now >= expiresAt;

/** How our clients begin each denial that they hand to an agent. The importers know a refused call by it. */
export const denialText = "Trajectory denied this call";
