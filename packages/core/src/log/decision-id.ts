/**
 * The server derives a decision's event id from the request that it decides. The id index can then tell whether a
 * request has been decided, with no need to read the events that follow it.
 */
import { hash } from "node:crypto";
import type { LogRecord } from "../events/record.ts";

export const numberedId = (id: string, ordinal: number): string => (ordinal === 0 ? id : `${id}.${ordinal}`);

/**
 * The id for a request's decision. If that id is taken, by a decision that was restored away or by a client's own
 * event, the one with the next `ordinal` is used. So the ids in use always count up from 0 with no gap.
 */
export function decisionId(approvalId: string, ordinal: number): string {
  return numberedId(`evt_${hash("sha256", `decision ${approvalId}`, "hex").slice(0, 24)}`, ordinal);
}

/** The id of the request that a record decides, if the record is a verified decision. */
export function requestDecidedBy(record: LogRecord): string | undefined {
  if (record.header.type !== "tool.approval.resolved" || !record.event.verified) return undefined;
  return String(record.event.data.approvalId);
}

/** Whether the record is a verified decision with a random id, as release 0.1.0 made them. */
export function isDecisionWithRandomId(record: LogRecord): boolean {
  const approvalId = requestDecidedBy(record);
  return approvalId !== undefined && !record.header.id.startsWith(decisionId(approvalId, 0));
}
