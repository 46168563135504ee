import { secondMs } from "@trajectory/core";
import { resolveConfig } from "@trajectory/core/config";
import { type ScheduledJob, scheduleOf } from "@trajectory/core/jobs";
import { gatewayHandler } from "@trajectory/functions/lambda";
import type { APIGatewayProxyEventV2 } from "aws-lambda";
import type { BenchFunction, Rig } from "../rig.ts";
import { Meter } from "./meter.ts";
import type { Spending, Usage } from "./prices.ts";

export const defaults = resolveConfig({});

const invocation = { getRemainingTimeInMillis: () => 29 * secondMs };

/**
 * The stack with its default settings, on a simulated clock, and what each of its functions has spent. It assumes the
 * worst about Lambda: a session's next request or projection always reaches another instance than its last, and no
 * two sessions share an invocation of the project function.
 */
export class MeteredDeployment {
  readonly meter = new Meter();
  readonly spent = new Map<string, Spending>();
  readonly #instances = new Map<string, BenchFunction>();
  readonly #turns = new Map<string, number>();
  /** The sessions that have commits in the stream's open batch. */
  readonly #changed = new Set<string>();
  readonly #timers: { everyMs: number; dueMs: number; run(): Promise<void> }[];
  readonly #startedAt: number;

  /** With `instances` at infinity, every invocation starts with empty caches. */
  constructor(
    private readonly rig: Rig,
    private readonly instances: number,
    private readonly streamWindowSeconds = defaults.aws.catalog_delay_seconds,
  ) {
    rig.wrapSealer = this.meter.wrap;
    this.#startedAt = rig.backends.clock.now();
    this.#timers = [
      { everyMs: streamWindowSeconds * secondMs, run: () => this.deliverStream() },
      ...scheduleOf(defaults).map(({ job, everyMs }) => ({ everyMs, run: () => this.runJob(job) })),
    ].map((timer) => ({ ...timer, dueMs: timer.everyMs }));
  }

  /** Lets time pass until `atMs` after the start, with the stream's batches and the scheduled jobs that fall in it. */
  async runUntil(atMs: number): Promise<void> {
    for (;;) {
      const next = this.#timers.reduce((first, timer) => (timer.dueMs < first.dueMs ? timer : first));
      const reachedMs = this.rig.backends.clock.now() - this.#startedAt;
      this.rig.advanceClock(Math.max(0, Math.min(next.dueMs, atMs) - reachedMs));
      if (next.dueMs > atMs) return;
      next.dueMs += next.everyMs;
      await next.run();
    }
  }

  /** Takes the place of `fetch`: it serves a request about one session as API Gateway and the api function would. */
  readonly fetch: typeof fetch = async (input, init) => {
    const request = new Request(input, init);
    const { pathname, search, host } = new URL(request.url);
    const sessionId = pathname.split("/")[3] ?? "";
    const event = {
      rawPath: pathname,
      rawQueryString: search.slice(1),
      headers: Object.fromEntries(request.headers),
      body: Buffer.from(await request.arrayBuffer()).toString("base64"),
      isBase64Encoded: true,
      requestContext: { domainName: host, http: { method: request.method }, timeEpoch: Date.now() },
    } as unknown as APIGatewayProxyEventV2;
    const { app } = this.#nextInstance("api", sessionId);
    const result = await this.#charge("api", () => gatewayHandler(() => app)(event, invocation));
    this.#changed.add(sessionId);
    const body = Buffer.from(result.body ?? "", result.isBase64Encoded ? "base64" : "utf8");
    return new Response(body, {
      status: result.statusCode,
      headers: result.headers as Record<string, string>,
    });
  };

  async deliverStream(): Promise<void> {
    for (const sessionId of this.#changed) {
      const { projector } = this.#nextInstance("project", sessionId).runtime;
      await this.#charge("project", () => projector.project(sessionId));
    }
    this.#changed.clear();
  }

  runJob(job: ScheduledJob): Promise<void> {
    return this.#charge(job, () => this.rig.runJob(job, this.#coldFunction()));
  }

  /** `dollarsFor` adds the time of storage calls, so the rig must not add it too. */
  #coldFunction(): BenchFunction {
    const catalogLagSeconds = this.streamWindowSeconds;
    return this.rig.coldFunction({
      wrap: (backends) => this.meter.wrap({ ...backends, catalogLagSeconds }),
      latency: false,
    });
  }

  #nextInstance(name: string, sessionId: string): BenchFunction {
    if (!Number.isFinite(this.instances)) return this.#coldFunction();
    const turn = (this.#turns.get(`${name} ${sessionId}`) ?? 0) + 1;
    this.#turns.set(`${name} ${sessionId}`, turn);
    const key = `${name} ${turn % this.instances}`;
    const instance = this.#instances.get(key) ?? this.#coldFunction();
    this.#instances.set(key, instance);
    return instance;
  }

  async #charge<T>(name: string, work: () => Promise<T>): Promise<T> {
    const startedAt = performance.now();
    const result = await work();
    const ms = performance.now() - startedAt;
    const usage = this.meter.take();
    const before = this.spent.get(name);
    for (const what of Object.keys(usage) as (keyof Usage)[]) usage[what] += before?.usage[what] ?? 0;
    this.spent.set(name, { usage, ms: ms + (before?.ms ?? 0), invocations: 1 + (before?.invocations ?? 0) });
    return result;
  }
}
