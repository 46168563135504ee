import { setTimeout as sleep } from "node:timers/promises";
import { sameJson } from "@trajectory/core";
import type { AppendResult } from "@trajectory/core/log";
import { DSHClient } from "@trajectory/sdk";
import type { Corpus } from "../corpus.ts";

export interface Target {
  url: string;
  key: string;
  /** How often each status was seen. `no answer` is a connection that failed. */
  answers: Map<string, number>;
}

const attemptsMax = 300;
const retryMs = 500;

/** Sends one append, and counts its answer. Returns undefined if it should be sent again. */
export async function post(
  { url, key, answers }: Target,
  sessionId: string,
  events: unknown,
): Promise<AppendResult | undefined> {
  const init = {
    method: "POST",
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify(events),
    signal: AbortSignal.timeout(30_000),
  };
  const answer = await fetch(`${url}/v1/sessions/${sessionId}/events`, init)
    .then(async (response) => ({ response, text: await response.text() }))
    .catch(() => undefined);
  const status = answer?.response.status ?? "no answer";
  answers.set(String(status), (answers.get(String(status)) ?? 0) + 1);
  if (answer?.response.ok) return JSON.parse(answer.text) as AppendResult;
  if (!answer || ((status === 429 || status === 503) && answer.response.headers.has("retry-after")))
    return undefined;
  throw new Error(`${sessionId}: ${status} ${answer.text}`);
}

/** Appends the corpus to a session of its own, sends each batch until it is acknowledged, and counts those events. */
export class Agent {
  acknowledged = 0;

  constructor(
    private readonly target: Target,
    private readonly corpus: Corpus,
    readonly sessionId: string,
  ) {}

  async run(until: number, pauseMs: number): Promise<void> {
    for (await sleep(Math.random() * pauseMs); Date.now() < until; await sleep(2 * Math.random() * pauseMs)) {
      const events = this.corpus.slice(this.acknowledged, 1 + Math.floor(Math.random() * 5));
      let result: AppendResult | undefined;
      for (let attempt = 0; !result; attempt++) {
        if (attempt === attemptsMax) throw new Error(`${this.sessionId}: the server did not come back.`);
        if (attempt > 0) await sleep(retryMs * (1 + Math.random()));
        result = await post(this.target, this.sessionId, events);
      }
      this.acknowledged += events.length;
      if (result.head.seq !== this.acknowledged + 1)
        throw new Error(
          `${this.sessionId}: the head is ${result.head.seq} after ${this.acknowledged} events.`,
        );
    }
  }

  /** Throws unless the session is exactly what was acknowledged. */
  async check(): Promise<void> {
    const client = new DSHClient({ baseUrl: this.target.url, apiKey: this.target.key });
    const stored = await client.session(this.sessionId).getTrajectory({ after: 1 });
    const expected = this.corpus.slice(0, this.acknowledged);
    const written = (events: { id: string; data: unknown }[]): string =>
      JSON.stringify(events.map(({ id, data }) => [id, data]));
    if (!sameJson(written(stored), written(expected)))
      throw new Error(`${this.sessionId} is not what was acknowledged.`);
  }
}
