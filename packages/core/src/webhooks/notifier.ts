import { hash } from "node:crypto";
import pMap from "p-map";
import { TrajectoryError } from "../base/errors.ts";
import { stringifyJson } from "../base/json/exact.ts";
import type { Webhook, WebhookTopic } from "../config/webhooks.ts";
import type { Announcement, Notice } from "../derived/notices/notice.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { Endpoint, type WebhookHost } from "./endpoint.ts";
import { FloodLimit } from "./flood-limit.ts";
import { composeMessage, type Subject } from "./message.ts";
import { Outbox } from "./outbox.ts";
import { slackMessage } from "./slack.ts";
import { checkMatches } from "./unguarded.ts";

/** The task that posts one message to one webhook. */
export type Dispatch = {
  kind: "webhook.deliver";
  endpointId: string;
  messageId: string;
  subject: Subject;
  failures: number;
};

/** The waits between attempts: a little over an hour in all. SQS delays a message for at most 900 seconds. */
const retrySeconds = [5, 30, 120, 300, 900, 900, 900, 900];
const claimsAtOnce = 8;

const messageIdOf = (...parts: (string | number)[]): string =>
  `msg_${hash("sha256", parts.join(" ")).slice(0, 32)}`;

/** A channel that hears of a request need not also hear that its rule matched. A program may want both. */
const repeatsRequest = ({ format, on }: Webhook, { rule }: Notice): boolean =>
  format === "slack" && on.includes("approval.requested") && rule?.action === "ask" && rule.enforced;

/** Turns notices into messages, and delivers each at least once. */
export class Notifier {
  readonly #endpoints: Endpoint[];
  readonly #outbox: Outbox;
  readonly #limit: FloodLimit;

  constructor(
    private readonly runtime: Pick<Runtime, "backends" | "config" | "log">,
    private readonly host: WebhookHost,
  ) {
    const { backends, config } = runtime;
    this.#endpoints = config.webhooks.map((hook, place) => new Endpoint(hook, place, host, backends.clock));
    this.#outbox = new Outbox(backends);
    this.#limit = new FloodLimit(backends);
  }

  /** Queues a task for each message, so that a webhook which fails is tried again alone. */
  async announce(announcement: Announcement): Promise<void> {
    const { sessionId, notices, waited } = announcement;
    await this.#fanOut({ ...announcement, notices: notices.filter(({ unchecked }) => !unchecked) });
    const matches = notices.filter(({ unchecked }) => unchecked);
    if (matches.length === 0) return;
    const { unguarded, open, waitSeconds } = await checkMatches(this.runtime, sessionId, matches);
    const rest = { ...announcement, cut: [] };
    await this.#fanOut({ ...rest, notices: waited ? [...unguarded, ...open] : unguarded });
    if (!waited && open.length > 0)
      await this.runtime.backends.queue.send(
        "notify",
        [{ ...rest, notices: open, waited: true }],
        waitSeconds,
      );
  }

  async #fanOut(announcement: Announcement): Promise<void> {
    for (const { id, webhook } of this.#endpoints) {
      const notices = announcement.notices.filter((notice) => !repeatsRequest(webhook, notice));
      for (const topic of new Set(webhook.on)) {
        const tasks = await this.#plan(id, topic, { ...announcement, notices });
        if (tasks.length > 0) await this.runtime.backends.queue.send("notify", tasks);
      }
    }
  }

  /** After its own retries it throws, so that the queue sets the task aside as a dead letter. */
  async deliver(task: Dispatch): Promise<void> {
    const { queue, telemetry } = this.runtime.backends;
    const { endpointId, messageId, subject, failures } = task;
    // A webhook that has left the config gets nothing more.
    const endpoint = this.#endpoints.find(({ id }) => id === endpointId);
    if (!endpoint || (await this.#outbox.isSent(endpointId, messageId))) return;
    const { format, viewer_url = this.host.url } = endpoint.webhook;
    const message = await composeMessage(this.runtime, subject, viewer_url);
    if (!message) return;

    const body = stringifyJson(format === "slack" ? slackMessage(message) : message);
    const failure = await endpoint.post(messageId, body);
    if (!failure) return this.#outbox.markSent(endpointId, messageId);
    telemetry.error("webhook failed", {
      webhook: endpoint.place,
      messageId,
      failures: failures + 1,
      failure,
    });
    const delaySeconds = retrySeconds[failures];
    if (delaySeconds === undefined)
      throw new TrajectoryError("failed", "webhook_failed", `webhooks.${endpoint.place} failed: ${failure}.`);
    await queue.send("notify", [{ ...task, failures: failures + 1 }], delaySeconds);
  }

  /** The messages of one topic that this task is first to bring, as far as the flood limit lets them through. */
  async #plan(
    endpointId: string,
    topic: WebhookTopic,
    { sessionId, token, notices, cut }: Announcement,
  ): Promise<Dispatch[]> {
    const claim = async (messageId: string, subject: Subject): Promise<Dispatch[]> =>
      (await this.#outbox.claim(endpointId, messageId, token))
        ? [{ kind: "webhook.deliver", endpointId, messageId, subject, failures: 0 }]
        : [];
    const claims = await pMap(
      notices.filter((notice) => notice.topic === topic),
      async (notice) => {
        const tasks = await claim(messageIdOf(topic, sessionId, notice.seq, notice.receivedAt), {
          sessionId,
          notice,
        });
        return tasks.map((task) => ({ seq: notice.seq, task }));
      },
      { concurrency: claimsAtOnce },
    );
    const seqs = claims.flat().map(({ seq }) => seq);
    if (seqs.length === 0 && !cut.includes(topic)) return [];

    const { admitted, until } = await this.#limit.admit(endpointId, topic, sessionId, seqs);
    const tasks = claims.flat().flatMap(({ seq, task }) => (admitted.includes(seq) ? [task] : []));
    if (admitted.length === seqs.length && !cut.includes(topic)) return tasks;
    this.runtime.backends.telemetry.info("messages held back", { sessionId, topic });
    const heldBack = { sessionId, heldBack: { topic, until } };
    return [...tasks, ...(await claim(messageIdOf("held back", topic, until), heldBack))];
  }
}
