import { limits } from "../../base/limits.ts";
import type { WebhookTopic } from "../../config/webhooks.ts";
import type { LogRecord } from "../../events/record.ts";
import { type Ruling, rulingOf } from "../../events/ruling.ts";
import { linkOf, settles } from "../../session/pairing.ts";
import type { Announcement, Notice } from "./notice.ts";

/** Well past what the flood limit lets through, so that a runaway agent makes no unbounded work. */
const topicNoticesMax = 100;

/** An event that arrived this long after it happened is history, as in an import of old logs. */
export const isHistory = ({ header }: LogRecord): boolean =>
  header.receivedAt - header.timestamp > limits.webhookHistoryMs;

/** Picks the events that webhooks should hear of from a run of one session's records. */
export class NoticeCollector {
  readonly #notices = new Map<WebhookTopic, Notice[]>();
  readonly #cut = new Set<WebhookTopic>();
  /** The requests of the commit that is being read, by id. One that is decided in its own commit never waited. */
  readonly #requests = new Map<string, LogRecord>();
  #receivedAt = 0;

  constructor(private readonly topics: ReadonlySet<WebhookTopic>) {}

  add(record: LogRecord): void {
    const { type, id, receivedAt } = record.header;
    if (receivedAt !== this.#receivedAt) this.#endCommit();
    this.#receivedAt = receivedAt;
    if (type === "tool.approval.requested") this.#requests.set(id, record);
    else if (type === "tool.approval.resolved") this.#addDecision(record);
    else if (type === "error.occurred" && !isHistory(record)) this.#note("error.occurred", record);
    else if (type === "custom" && this.topics.has("rule.matched")) this.#addProposal(record);
  }

  /** Every call that an `allow` rule lets through would make a message, so those make none. */
  noteMatch(
    record: LogRecord,
    { rule: name, action }: Pick<Ruling, "rule" | "action">,
    standing: "enforced" | "not enforced" | "unchecked",
  ): void {
    if (name === undefined || action === "allow") return;
    const rule = { name, action, enforced: standing === "enforced" };
    this.#note("rule.matched", record, { rule, unchecked: standing === "unchecked" || undefined });
  }

  #note(topic: WebhookTopic, { header }: LogRecord, more?: Pick<Notice, "rule" | "unchecked">): void {
    if (!this.topics.has(topic)) return;
    const notices = this.#notices.get(topic) ?? [];
    this.#notices.set(topic, notices);
    if (notices.length === topicNoticesMax) this.#cut.add(topic);
    else notices.push({ topic, seq: header.seq, receivedAt: header.receivedAt, ...more });
  }

  finish(): Pick<Announcement, "notices" | "cut"> {
    this.#endCommit();
    return { notices: [...this.#notices.values()].flat(), cut: [...this.#cut] };
  }

  #addProposal(record: LogRecord): void {
    const ruling = rulingOf(record.event);
    // A report of an outage is news however late it comes: a call ran that the rule should have met.
    if (ruling) this.noteMatch(record, ruling, ruling.outage ? "not enforced" : "enforced");
  }

  #addDecision(record: LogRecord): void {
    const requestId = linkOf(record.event)?.id ?? "";
    const request = this.#requests.get(requestId);
    if (request && settles({ live: isLive(request) }, record.event)) this.#requests.delete(requestId);
    else if (!isHistory(record)) this.#note("approval.resolved", record);
  }

  #endCommit(): void {
    // An agent waits on a live request now, whatever its clock says.
    for (const request of this.#requests.values())
      if (isLive(request) || !isHistory(request)) this.#note("approval.requested", request);
    this.#requests.clear();
  }
}

const isLive = ({ event }: LogRecord): boolean => event.data.live === true;
