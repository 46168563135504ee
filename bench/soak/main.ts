/** `npm run soak -- [--agents 200] [--seconds 600]`: agents append over HTTP on loopback while the server is killed. */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { generatedCorpus } from "../corpus.ts";
import { median } from "../figures.ts";
import { Agent, post, type Target } from "./agent.ts";
import { KillableServer } from "./server.ts";

const { values } = parseArgs({
  options: { agents: { type: "string", default: "200" }, seconds: { type: "string", default: "600" } },
});
const [agentCount, durationMs] = [Number(values.agents), Number(values.seconds) * 1000];
if (!(agentCount >= 1 && agentCount <= 1000 && durationMs >= 1000 && durationMs <= 3_600_000))
  throw new Error("Give 1 to 1,000 agents and 1 to 3,600 seconds.");

const pauseMs = 4000;
/** The kills come early, as shares of the run, so that one process then lives long enough to show a leak. */
const killsAt = [0.05, 0.15, 0.3];
const memoryWindows = 5;
const burstRequests = 1500;

async function disturb(server: KillableServer, startedAt: number): Promise<number[]> {
  for (const share of killsAt) {
    await sleep(Math.max(0, startedAt + share * durationMs - Date.now()));
    await server.kill();
    await server.start();
  }
  const samples = 10;
  const sampleMs = Math.max(0, startedAt + durationMs - Date.now()) / memoryWindows / samples;
  const medians: number[] = [];
  while (medians.length < memoryWindows) {
    const sizes: number[] = [];
    while (sizes.length < samples) sizes.push(await sleep(sampleMs).then(() => server.residentMegabytes));
    medians.push(Math.round(median(sizes)));
  }
  return medians;
}

/** More at once on one session than a server queues. What it acknowledges it must have, and what it refuses it must not. */
async function overload(target: Target): Promise<void> {
  await Promise.all(
    Array.from({ length: burstRequests }, (_, n) => post(target, "burst", { id: `b${n}`, type: "custom" })),
  );
  const [stored, unknown] = [target.answers.get("200") ?? 0, target.answers.get("no answer") ?? 0];
  const seq = (await post({ ...target, answers: new Map() }, "burst", { type: "custom" }))?.head.seq ?? 0;
  if (seq - 2 < stored || seq - 2 > stored + unknown)
    throw new Error(`${stored} appends of the burst were acknowledged, and ${seq - 2} stored.`);
}

const data = await mkdtemp(join(tmpdir(), "trajectory-soak-"));
const server = new KillableServer(data);
try {
  await server.start();
  const target: Target = {
    url: server.url,
    key: (await readFile(join(data, "admin.key"), "utf8")).trim(),
    answers: new Map(),
  };
  const corpus = generatedCorpus();
  const agents = Array.from({ length: agentCount }, (_, n) => new Agent(target, corpus, `agent-${n}`));
  const startedAt = Date.now();
  const [memory] = await Promise.all([
    disturb(server, startedAt),
    ...agents.map((agent) => agent.run(startedAt + durationMs, pauseMs)),
  ]);
  const active = agents.filter(({ acknowledged }) => acknowledged > 0);
  for (const agent of active) await agent.check();
  const burst = { ...target, answers: new Map() };
  await overload(burst);

  const events = active.reduce((sum, agent) => sum + agent.acknowledged, 0);
  console.log(
    `${active.length} agents, ${values.seconds} s, ${killsAt.length} kills: ${events} events acknowledged, each stored once and in order.`,
  );
  console.log(`Answers: ${JSON.stringify(Object.fromEntries(target.answers))}`);
  console.log(
    `${burstRequests} appends at once to one session: ${JSON.stringify(Object.fromEntries(burst.answers))}`,
  );
  console.log(`The last server's memory over its life, MB: ${memory.join(", ")}`);
} finally {
  await server.kill();
  await rm(data, { recursive: true, force: true });
}
