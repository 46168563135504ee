import type { WebhookTopic } from "../../config/webhooks.ts";

/** An event that webhooks should hear of. It holds nothing of the event's content, which may yet be erased. */
export type Notice = {
  topic: WebhookTopic;
  seq: number;
  receivedAt: number;
  /** For `rule.matched`. A rule is not `enforced` on a call that never asked the guard. */
  rule?: { name: string; action: string; enforced: boolean };
  /** The match is of a logged call, and stands only if the guard did not see that call. */
  unchecked?: true;
};

/** The task that hands a session's notices to the notify function. */
export type Announcement = {
  kind: "webhook.announce";
  sessionId: string;
  /** Random. Several tasks may bring one notice, and the first to claim it with its token delivers it. */
  token: string;
  notices: Notice[];
  /** The topics that had more notices than one task takes. */
  cut: WebhookTopic[];
  /** Its unchecked matches have had their time to be proposed. */
  waited?: true;
};
