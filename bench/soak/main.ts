/**
 * `npm run soak -- [--agents 200] [--seconds 600]`: agents append over HTTP on loopback while the server is killed.
 * It fails if an acknowledged event is lost or doubled, or if memory breaks the rule in memory.ts.
 */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { generatedCorpus } from "../corpus.ts";
import { Agent, post, type Target } from "./agent.ts";
import { judgeMemory, type Reading, windowCount } from "./memory.ts";
import { KillableServer } from "./server.ts";

const { values } = parseArgs({
  options: { agents: { type: "string", default: "200" }, seconds: { type: "string", default: "600" } },
});
const [agentCount, durationMs] = [Number(values.agents), Number(values.seconds) * 1000];
if (!(agentCount >= 1 && agentCount <= 1000 && durationMs >= 1000 && durationMs <= 3_600_000))
  throw new Error("Give 1 to 1,000 agents and 1 to 3,600 seconds.");

const pauseMs = 4000;
/** When the server is killed, as fractions of the run: early, so that the last process lives long enough to show a leak. */
const killsAt = [0.05, 0.15, 0.3];
const readingsPerWindow = 20;
/** A shorter run ends before the server has warmed up, so its memory is shown and not judged. */
const judgedMsMin = 600_000;
const burstRequests = 1500;

async function killRepeatedly(server: KillableServer, startedAt: number): Promise<void> {
  for (const fraction of killsAt) {
    await sleep(Math.max(0, startedAt + fraction * durationMs - Date.now()));
    await server.kill();
    await server.start();
  }
}

async function watchMemory(server: KillableServer, until: number): Promise<Reading[][]> {
  const windows = Array.from({ length: windowCount }, (): Reading[] => []);
  let left = windowCount * readingsPerWindow;
  for (const readings of windows) {
    while (readings.length < readingsPerWindow) {
      await sleep(Math.max(0, until - Date.now()) / left--);
      readings.push(await server.readMemory());
    }
  }
  return windows;
}

/** Sends one session more appends at once than the server queues, and checks that it stored only those it acknowledged. */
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
    killRepeatedly(server, startedAt).then(() => watchMemory(server, startedAt + durationMs)),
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
  const { lines, flat } = judgeMemory(memory);
  console.log(lines.join("\n"));
  if (durationMs < judgedMsMin) console.log("The run was too short to judge whether memory stays flat.");
  else if (flat) console.log("Memory stayed flat.");
  else throw new Error("The server's memory did not stay flat.");
} finally {
  await server.kill();
  await rm(data, { recursive: true, force: true });
}
