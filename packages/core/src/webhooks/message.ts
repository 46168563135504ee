import { isKind } from "../base/errors.ts";
import { asString, type JsonObject } from "../base/json/value.ts";
import type { WebhookTopic } from "../config/webhooks.ts";
import type { Notice } from "../derived/notices/notice.ts";
import { eventIdPattern, type RecordedEvent } from "../events/event.ts";
import { deciderOf, rulingOf } from "../events/ruling.ts";
import type { Commit } from "../ports/commits.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { classifier } from "../session/action.ts";
import { excerpt, optionalExcerpt, resultText } from "../session/content.ts";
import { linkOf, settles } from "../session/pairing.ts";
import { decisionOf } from "../session/vocabulary/words.ts";

/** What a message is about: an event, or the first session whose messages on a topic were held back in a window. */
export type Subject = { sessionId: string } & (
  | { notice: Notice }
  | { heldBack: { topic: WebhookTopic; until: number } }
);

type Details = {
  tool?: string | null;
  /** The start of the command, the paths or the error. */
  summary?: string | null;
  rule?: Notice["rule"];
  /** When a rule denies the call, unless a person has answered. */
  expiresAt?: string;
  approvalId?: string;
  decision?: string;
  decidedBy?: string | null;
  /** False where the decision is only the agent's word. */
  verified?: boolean;
  reason?: string | null;
};

/** The body of the json format, in the shape that Standard Webhooks recommends. Times are ISO 8601. */
export type Message = {
  type: WebhookTopic | "messages.held_back";
  timestamp: string;
  data: Details & {
    /** The place in the viewer. */
    url: string;
    sessionId: string;
    project?: string;
    eventId?: string;
    seq?: number;
    actor?: string;
    topic?: WebhookTopic;
    until?: string;
  };
};

type Parts = Pick<Runtime, "backends" | "config" | "log">;

const iso = (ms: number): string => new Date(ms).toISOString();

/** Reads the event anew for each attempt, so that there is no message once it has been erased or purged. */
export async function composeMessage(
  parts: Parts,
  subject: Subject,
  viewerUrl: string,
): Promise<Message | undefined> {
  const { sessionId } = subject;
  const url = `${viewerUrl.replace(/\/*(#.*)?$/, "")}/#/sessions/${encodeURIComponent(sessionId)}`;
  if ("heldBack" in subject) {
    const { topic, until } = subject.heldBack;
    const data = { url, sessionId, topic, until: iso(until) };
    return { type: "messages.held_back", timestamp: iso(parts.backends.clock.now()), data };
  }

  const { topic, seq, rule } = subject.notice;
  const found = await readEvent(parts, sessionId, seq);
  const details = found && (await detailsOf(parts, found.head, found.event));
  if (!found || !details) return undefined;
  const { id: eventId, actor, receivedAt } = found.event;
  const place = { sessionId, project: found.head.access.project, eventId, seq, actor };
  return {
    type: topic,
    timestamp: iso(receivedAt),
    data: { url: `${url}?event=${encodeURIComponent(eventId)}`, ...place, rule, ...details },
  };
}

async function readEvent(
  { log }: Parts,
  sessionId: string,
  seq: number,
): Promise<{ head: Commit; event: RecordedEvent } | undefined> {
  try {
    const head = await log.open(sessionId);
    for await (const [record] of log.records(head, { first: seq, last: seq }))
      if (record && !record.event.erased) return { head, event: record.event };
  } catch (error) {
    if (!isKind(error, "gone")) throw error;
  }
  return undefined;
}

function describeCall({ config }: Parts, data: JsonObject): Details {
  const { subject } = classifier(config.report)(asString(data.tool) ?? "", data.params);
  return { tool: optionalExcerpt(data.tool), summary: excerpt(subject) || null };
}

function describeRequest(parts: Parts, request: RecordedEvent): Details {
  const { rule: name, expiresAt } = rulingOf(request) ?? {};
  return {
    ...describeCall(parts, request.data),
    rule: name === undefined ? undefined : { name, action: "ask", enforced: true },
    expiresAt: expiresAt === undefined ? undefined : iso(expiresAt),
  };
}

/** Undefined for a decision that decides nothing. */
async function detailsOf(parts: Parts, head: Commit, event: RecordedEvent): Promise<Details | undefined> {
  const { type, data, verified = false } = event;
  if (type === "error.occurred") return { summary: excerpt(resultText(data)) || null };
  if (type === "tool.approval.requested") return describeRequest(parts, event);
  if (type !== "tool.approval.resolved") return describeCall(parts, data);

  const approvalId = linkOf(event)?.id ?? "";
  const ids = eventIdPattern.test(approvalId) ? [approvalId] : [];
  const request = (await parts.log.indexes.find(head, ids)).get(approvalId)?.event;
  if (request?.type !== "tool.approval.requested") return undefined;
  if (!settles({ live: request.data.live === true }, event)) return undefined;
  return {
    ...describeRequest(parts, request),
    expiresAt: undefined,
    approvalId,
    decision: decisionOf(data),
    decidedBy: verified ? deciderOf(event) : optionalExcerpt(data.decidedBy),
    verified,
    reason: optionalExcerpt(data.reason),
  };
}
