import { dayMs, minuteMs, secondMs } from "@trajectory/core";
import { resolveConfig } from "@trajectory/core/config";
import { type ScheduledJob, scheduleOf } from "@trajectory/core/jobs";
import { queueNames } from "@trajectory/core/ports";
import { Meter, type Usage } from "../cost/meter.ts";
import { dollarsFor, prices, type Spending } from "../cost/prices.ts";
import { type Figure, rounded, type Section, type Settings, timeMs } from "../figures.ts";
import { type BenchFunction, Rig } from "../rig.ts";

const monthMs = 30 * dayMs;
const eventsPerSession = 500;
/** Each agent makes an event this often, which decides how many seals its session needs. */
const eventEveryMs = 2 * secondMs;
const sealEveryMs = 5 * minuteMs;

/** What each function has spent. */
class Accounts {
  readonly meter = new Meter();
  readonly spent = new Map<string, Spending>();

  async charge(name: string, work: () => Promise<unknown>): Promise<void> {
    const ms = await timeMs(work);
    const usage = this.meter.take();
    const before = this.spent.get(name);
    for (const what of Object.keys(usage) as (keyof Usage)[]) usage[what] += before?.usage[what] ?? 0;
    this.spent.set(name, { usage, ms: ms + (before?.ms ?? 0), invocations: 1 + (before?.invocations ?? 0) });
  }
}

interface Workload {
  sessions: number;
  perRequest: number;
  /** Whether every request meets a function that has never seen its session. */
  cold: boolean;
}

/** Sessions run side by side. Every commit is projected by itself, as if the stream never gathered two. */
async function ingest(
  rig: Rig,
  accounts: Accounts,
  { corpus }: Settings,
  { sessions, perRequest, cold }: Workload,
): Promise<void> {
  const start = (): BenchFunction => rig.coldFunction({ wrap: accounts.meter.wrap });
  const [api, projector, sealer] = [start(), start(), start()];
  let sinceSealMs = 0;
  for (const body of corpus.bodies(0, eventsPerSession, perRequest)) {
    for (let session = 0; session < sessions; session++) {
      const id = `sess_${session.toString(16).padStart(24, "0")}`;
      const serving = cold ? start() : api;
      await accounts.charge("api", () => serving.api.append(id, body));
      await accounts.charge("project", () => projector.runtime.projector.project(id));
    }
    // In steps that keep remembered heads alive, as the agents' own pace would.
    rig.advanceClock(perRequest * eventEveryMs);
    sinceSealMs += perRequest * eventEveryMs;
    if (sinceSealMs < sealEveryMs) continue;
    sinceSealMs -= sealEveryMs;
    await accounts.charge("seal", () => rig.runJob("seal", sealer));
  }
  await accounts.charge("seal", () => rig.runJob("seal", sealer));
}

async function bytesInBuckets({ backends }: Rig): Promise<number> {
  let bytes = 0;
  for (const bucket of [backends.data, backends.exports, backends.checkpoints])
    for await (const { size } of bucket.list("")) bytes += size;
  return bytes;
}

/** From the first append until the sessions are archived and trimmed, 30 days later. */
function millionEvents(
  settings: Settings,
  workload: Workload,
  label: string,
  mark?: Figure["mark"],
): Promise<Figure> {
  return Rig.use(async (rig) => {
    const accounts = new Accounts();
    rig.wrapSealer = accounts.meter.wrap;
    const run = (job: ScheduledJob): Promise<void> =>
      accounts.charge(job, () => rig.runJob(job, rig.coldFunction({ wrap: accounts.meter.wrap })));
    await ingest(rig, accounts, settings, workload);
    rig.advanceClock(dayMs);
    await run("export");
    await run("lifecycle");
    const storage =
      accounts.meter.logTableBytes * prices.tableByteMonth + (await bytesInBuckets(rig)) * prices.s3ByteMonth;
    rig.advanceClock(monthMs);
    await run("lifecycle");

    const gateway = (accounts.spent.get("api")?.invocations ?? 0) * prices.gatewayRequest;
    const lines: [string, number][] = [
      ["gateway", gateway],
      ...[...accounts.spent].map(([name, spending]): [string, number] => [name, dollarsFor(spending)]),
      ["30 days' storage", storage],
    ];
    const toMillion = 1e6 / (workload.sessions * eventsPerSession);
    return {
      measure: `Computed bill, a million events, ${label}`,
      value: lines.reduce((sum, [, dollars]) => sum + dollars, 0) * toMillion,
      unit: " USD",
      mark,
      detail: lines.map(([name, dollars]) => `${name} ${(dollars * toMillion).toFixed(2)}`).join(", "),
    };
  });
}

/** What the stack has whether or not it is used. */
const standing = { keys: 1, alarms: 7, pollersPerQueue: 5, pollMs: 20 * secondMs };

/** With enough sessions that repair always has a full slice to check. */
function idleMonth({ corpus, scale }: Settings): Promise<Figure> {
  return Rig.use(async (rig) => {
    const sessions = Math.ceil(500 * scale);
    for (let session = 0; session < sessions; session++)
      await rig.fill(corpus, `s${session}`, { to: 1, perRequest: 1 });
    const schedule = scheduleOf(resolveConfig({}));
    for (const { job } of [...schedule, ...schedule]) {
      rig.advanceClock(dayMs);
      await rig.runJob(job);
    }
    const accounts = new Accounts();
    rig.wrapSealer = accounts.meter.wrap;
    const lines: [string, number][] = [];
    for (const { job, everyMs } of schedule) {
      // Twice, since repair's walk ends on one run and starts over on the next.
      for (const _ of [1, 2])
        await accounts.charge(job, () => rig.runJob(job, rig.coldFunction({ wrap: accounts.meter.wrap })));
      const run =
        dollarsFor(accounts.spent.get(job) as Spending) / 2 +
        prices.scheduledInvocation +
        2 * prices.sqsRequest;
      lines.push([job, (run * monthMs) / everyMs]);
    }
    const polls = (queueNames.length * standing.pollersPerQueue * monthMs) / standing.pollMs;
    lines.push(
      ["KMS key", standing.keys * prices.keyMonth],
      ["alarms", standing.alarms * prices.alarmMonth],
      ["queue polling", polls * prices.sqsRequest],
    );
    return {
      measure: `Computed bill, an idle month with ${rounded(sessions)} sessions`,
      value: lines.reduce((sum, [, dollars]) => sum + dollars, 0),
      unit: " USD",
      mark: { atMost: 3 },
      detail: lines.map(([name, dollars]) => `${name} ${dollars.toFixed(2)}`).join(", "),
    };
  });
}

export const bill: Section = async (settings) => [
  await millionEvents(
    settings,
    { sessions: Math.ceil(40 * settings.scale), perRequest: 20, cold: false },
    "20 a request",
    { atMost: 1.5 },
  ),
  await millionEvents(
    settings,
    { sessions: Math.ceil(6 * settings.scale), perRequest: 1, cold: true },
    "1 a request, all cold",
  ),
  await idleMonth(settings),
];
