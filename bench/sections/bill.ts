import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { dayMs, hourMs, minuteMs, secondMs } from "@trajectory/core";
import { localCaller } from "@trajectory/core/auth";
import { teamStats } from "@trajectory/core/derived";
import { scheduleOf } from "@trajectory/core/jobs";
import { queueNames } from "@trajectory/core/ports";
import { DSHClient } from "@trajectory/sdk";
import type { CorpusEvent } from "../corpus.ts";
import { type Client, fixedBatches, recorder, watch } from "../cost/agents.ts";
import { defaults, MeteredDeployment } from "../cost/deployment.ts";
import { dollarsFor, monthMs, prices, type Spending } from "../cost/prices.ts";
import { type Figure, rounded, type Section, type Settings } from "../figures.ts";
import { Rig } from "../rig.ts";

type Lines = [name: string, dollars: number][];

const sumOf = (lines: Lines): number => lines.reduce((sum, [, dollars]) => sum + dollars, 0);
const listed = (lines: Lines): string =>
  lines.map(([name, dollars]) => `${name} ${dollars.toFixed(2)}`).join(", ");

interface Workload {
  /** Each agent plays all of these. */
  sessions: CorpusEvent[][];
  agents: number;
  /** The agents use these in turn. */
  clients: Client[];
  /** The warm instances of each function. */
  instances: number;
  /** The agents start at even intervals over this time. */
  startSpreadMs: number;
  /** In place of the default `aws.catalog_delay_seconds`. */
  streamWindowSeconds?: number;
}

/** Plays every agent's sessions side by side, each agent with a key of its own. Returns the number of events sent. */
async function ingest(rig: Rig, deployment: MeteredDeployment, workload: Workload): Promise<number> {
  const { sessions, agents, clients, startSpreadMs } = workload;
  const folder = join(rig.address.data, "agent-logs");
  await mkdir(folder);
  const { keys } = rig.coldFunction({ latency: false }).runtime;
  const steps: { atMs: number; send(): Promise<void> }[] = [];
  for (let agent = 0; agent < agents; agent++) {
    const { batches, open } = clients[agent % clients.length] as Client;
    const { key } = await keys.create({ name: `agent-${agent}`, role: "agent" }, "local");
    const client = new DSHClient({ baseUrl: "http://127.0.0.1", apiKey: key });
    // The odd milliseconds keep agents from being in step with the stream's batches.
    const startMs = (agent * startSpreadMs) / agents + agent * 7013;
    for (const [n, session] of sessions.entries()) {
      const send = open(
        client,
        `sess_${(agent * sessions.length + n).toString(16).padStart(24, "0")}`,
        folder,
      );
      for (const { atMs, events } of batches(session))
        steps.push({ atMs: startMs + atMs, send: () => send(events) });
    }
  }

  const realFetch = globalThis.fetch;
  globalThis.fetch = deployment.fetch;
  try {
    for (const { atMs, send } of steps.sort((a, b) => a.atMs - b.atMs)) {
      await deployment.runUntil(atMs);
      await send();
    }
  } finally {
    globalThis.fetch = realFetch;
  }
  await deployment.deliverStream();
  await deployment.runJob("seal");
  return agents * sessions.flat().length;
}

async function bytesInBuckets({ backends }: Rig): Promise<number> {
  let bytes = 0;
  for (const bucket of [backends.data, backends.exports, backends.checkpoints])
    for await (const { size } of bucket.list("")) bytes += size;
  return bytes;
}

/** A bill means nothing if the work was not done. */
async function requireSettled(
  rig: Rig,
  { meter }: MeteredDeployment,
  { agents, sessions }: Workload,
  events: number,
): Promise<void> {
  const { totals } = await teamStats(rig.backends, localCaller, { from: null, to: null });
  let finished = 0;
  for await (const { entry } of rig.coldFunction().runtime.catalog.sorted("created", {}, ["archived"]))
    if (entry.sealedSeq === entry.listing.head.seq) finished++;
  if (totals.events < events || finished !== agents * sessions.length)
    throw new Error(
      `Only ${totals.events} events were counted, and ${finished} sessions sealed and archived.`,
    );
  // Trimming leaves each session its newest commit.
  if (meter.sessionCommits > finished)
    throw new Error(`${meter.sessionCommits} commits of ${finished} sessions were not trimmed.`);
}

/** From the first append until the sessions are archived and trimmed, 30 days later. */
function millionEvents(label: string, workload: Workload, mark?: Figure["mark"]): Promise<Figure> {
  return Rig.use(async (rig) => {
    const deployment = new MeteredDeployment(rig, workload.instances, workload.streamWindowSeconds);
    const events = await ingest(rig, deployment, workload);
    rig.advanceClock(dayMs);
    await deployment.runJob("export");
    await deployment.runJob("lifecycle");
    const storage =
      deployment.meter.tableBytes * prices.tableByteMonth + (await bytesInBuckets(rig)) * prices.s3ByteMonth;
    rig.advanceClock(monthMs);
    await deployment.runJob("lifecycle");
    await requireSettled(rig, deployment, workload, events);

    const requests = deployment.spent.get("api")?.invocations ?? 0;
    const spent: Lines = [
      ["gateway", requests * prices.gatewayRequest],
      ...[...deployment.spent].map(([name, spending]): Lines[number] => [name, dollarsFor(spending)]),
      ["30 days' storage", storage],
    ];
    const lines: Lines = spent.map(([name, dollars]) => [name, (dollars * 1e6) / events]);
    return {
      measure: `Computed bill, a million events, ${label}`,
      value: sumOf(lines),
      unit: " USD",
      mark,
      detail: `${rounded(events / requests)} events a request; ${listed(lines)}`,
    };
  });
}

/** What the stack has whether or not it is used. */
const standing = { keys: 1, alarms: 8, pollersPerQueue: 5, pollMs: 20 * secondMs };

/** With enough sessions that repair always has a full page to check. */
function idleMonth({ corpus, scale }: Settings): Promise<Figure> {
  return Rig.use(async (rig) => {
    const sessions = Math.ceil(500 * scale);
    await rig.fillTeam(corpus, { to: sessions, events: 1 });
    const schedule = scheduleOf(defaults);
    for (const { job } of [...schedule, ...schedule]) {
      rig.advanceClock(dayMs);
      await rig.runJob(job);
    }
    const deployment = new MeteredDeployment(rig, 1);
    const lines: Lines = [];
    for (const { job, everyMs } of schedule) {
      // Twice, since repair's walk ends on one run and starts over on the next.
      for (const _ of [1, 2]) await deployment.runJob(job);
      const run =
        dollarsFor(deployment.spent.get(job) as Spending) / 2 +
        prices.scheduledInvocation +
        2 * prices.sqsRequest;
      lines.push([job, (run * monthMs) / everyMs]);
    }
    const pollsOfQueue = (standing.pollersPerQueue * monthMs) / standing.pollMs;
    // Only a stack with webhooks has the notify queue.
    const polls = queueNames.filter((name) => name !== "notify").length * pollsOfQueue;
    lines.push(
      ["KMS key", standing.keys * prices.keyMonth],
      ["alarms", standing.alarms * prices.alarmMonth],
      ["queue polling", polls * prices.sqsRequest],
    );
    return {
      measure: `Computed bill, an idle month with ${rounded(sessions)} sessions`,
      value: sumOf(lines),
      unit: " USD",
      mark: { atMost: 3 },
      detail: `${listed(lines)}; webhooks add ${(pollsOfQueue * prices.sqsRequest).toFixed(2)} for their queue`,
    };
  });
}

const eventsPerAgentDay = 2000;

/** A small team has fewer sessions in each seal than the workload has, so every seal's checkpoint is added in full. */
function teamMonth(agents: number, million: Figure, idle: Figure): Figure {
  const events = (agents * eventsPerAgentDay * monthMs) / dayMs;
  const seals = monthMs / (defaults.ledger.seal_interval_minutes * minuteMs);
  const lines: Lines = [
    ["events", (events / 1e6) * million.value],
    ["idle stack", idle.value],
    ["checkpoints", seals * (prices.signature + prices.s3Put)],
  ];
  return {
    measure: `Computed bill, a month with ${rounded(agents)} agents`,
    value: sumOf(lines),
    unit: " USD",
    detail: `${rounded(eventsPerAgentDay)} events an agent a day; ${listed(lines)}`,
  };
}

function workloads({ corpus, scale }: Settings): Record<"recorded" | "batched" | "cold", Workload> {
  const agents = (count: number): number => 2 * Math.ceil((count * scale) / 2);
  const steady = { sessions: [corpus.slice(0, 500)], startSpreadMs: 0 };
  return {
    recorded: {
      sessions: corpus.sessions(),
      agents: agents(40),
      clients: [recorder(), watch],
      instances: 4,
      startSpreadMs: hourMs,
    },
    batched: { ...steady, agents: agents(40), clients: [fixedBatches(20)], instances: 4 },
    cold: { ...steady, agents: agents(6), clients: [fixedBatches(1)], instances: Number.POSITIVE_INFINITY },
  };
}

export const bill: Section = async (settings) => {
  const { recorded, batched } = workloads(settings);
  const real = await millionEvents("recorded pace", recorded, { atMost: 4.5 });
  const idle = await idleMonth(settings);
  return [
    real,
    await millionEvents("20 a request", batched, { atMost: 1.5 }),
    idle,
    ...[10, 100, 1000].map((size) => teamMonth(size, real, idle)),
  ];
};

/** What fresher lists, a patient recorder and the worst traffic do to the bill. */
export const otherBills: Section = async (settings) => {
  const { recorded, cold } = workloads(settings);
  return [
    await millionEvents("catalog delay 30 s", { ...recorded, streamWindowSeconds: 30 }),
    await millionEvents("lingerMs 30,000", { ...recorded, clients: [recorder(30 * secondMs)] }),
    await millionEvents("1 a request, all cold", cold),
  ];
};
