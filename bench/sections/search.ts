import { execFile } from "node:child_process";
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { createGzip } from "node:zlib";
import { hourMs } from "@trajectory/core";
import { Budget } from "@trajectory/core/jobs";
import { archiveIdle } from "@trajectory/core/lifecycle";
import type { SearchPage } from "@trajectory/core/search";
import { Meter } from "../cost/meter.ts";
import { dollarsFor } from "../cost/prices.ts";
import { race, rounded, type Section, type Settings } from "../figures.ts";
import { decoded, type Gateway } from "../gateway.ts";
import { type Cost, type IsolatedWork, runIsolated } from "../isolated.ts";
import { Rig } from "../rig.ts";

const eventsPerSession = 500;
const archivedShare = 0.9;
const rareWord = "Zanzibar";
const commonWord = "test";
const rounds = 3;

type Page = SearchPage & { nextCursor: string | null; complete: boolean };

async function pageOf(api: Gateway, query: string, cursor = ""): Promise<Page> {
  return JSON.parse(decoded(await api.call("GET", `/v1/search?${query}&cursor=${cursor}`))) as Page;
}

/** Follows a search for the rare word to its end, and checks what it found. Returns the number of requests. */
async function findRareWord(api: Gateway, events: number): Promise<number> {
  const pages: Page[] = [];
  for (let cursor: string | null = ""; cursor !== null; cursor = pages.at(-1)?.nextCursor ?? null)
    pages.push(await pageOf(api, `q=${rareWord.toLowerCase()}`, cursor));
  const { complete, progress } = pages.at(-1) as Page;
  if (!complete || progress.events !== events || pages.flatMap(({ hits }) => hits).length !== 1)
    throw new Error("The search did not find the one event among all the others.");
  return pages.length;
}

/** The rare word is in the oldest session, which a search reaches last. */
async function fillTeam(rig: Rig, { corpus }: Settings, sessions: number): Promise<void> {
  const { api, runtime } = rig.coldFunction({ latency: false });
  // Each session also has a `session.created`, and a last message.
  const bodies = [...corpus.bodies(0, eventsPerSession - 2, 100)];
  for (let session = 0; session < sessions; session++) {
    for (const body of bodies) await api.append(`s${session}`, body);
    const content = session === 0 ? `Off to ${rareWord}.` : "Done.";
    await api.append(`s${session}`, JSON.stringify({ type: "agent.message", data: { content } }));
    await runtime.projector.project(`s${session}`);
    if (session + 1 !== Math.round(sessions * archivedShare)) continue;
    const { clock } = rig.backends;
    const { archived } = await archiveIdle(runtime, clock.now(), new Budget(clock, Number.POSITIVE_INFINITY));
    if (archived !== session + 1) throw new Error("The sessions were not archived.");
  }
  // The archived commits leave the table.
  rig.advanceClock(2 * hourMs);
  await rig.runJob("lifecycle", rig.coldFunction({ latency: false }));
}

/** All the records as one gzip file, which is the best case for `zcat`. */
async function writeRecords(rig: Rig, sessions: number): Promise<string> {
  const { log } = rig.coldFunction({ latency: false }).runtime;
  async function* lines(): AsyncGenerator<string> {
    for (let session = 0; session < sessions; session++) {
      for await (const records of log.records(await log.open(`s${session}`)))
        yield records.map(({ text }) => `${text}\n`).join("");
    }
  }
  const file = join(rig.address.data, "records.jsonl.gz");
  await pipeline(lines, createGzip(), createWriteStream(file));
  return file;
}

export const search: Section = (settings) =>
  Rig.use(async (rig) => {
    const sessions = Math.ceil(2000 * settings.scale);
    const events = sessions * eventsPerSession;
    await fillTeam(rig, settings, sessions);
    const file = await writeRecords(rig, sessions);

    // Each search runs in a new process, with empty caches.
    const costs: Cost[] = [];
    const ms = await race(rounds, {
      grep: () => promisify(execFile)("sh", ["-c", 'zcat < "$1" | grep -i "$2"', "sh", file, rareWord]),
      async whole() {
        costs.push(await runIsolated(rig, "search", { events }));
        return costs.at(-1)?.ms;
      },
      async firstPage() {
        const { hits } = await pageOf(rig.coldFunction().api, `q=${commonWord}`);
        if (hits.length === 0) throw new Error(`The corpus never says "${commonWord}".`);
      },
    });
    const meter = new Meter();
    const requests = await findRareWord(rig.coldFunction({ wrap: meter.wrap }).api, events);
    const { dynamodbCalls, s3Gets, s3Puts } = meter.usage;
    // The waits for storage overlap the scan, so the time that was measured stands for them.
    const dollars = dollarsFor({ usage: { ...meter.usage, waitMs: 0 }, invocations: requests, ms: ms.whole });
    const label = `Searching ${rounded(events)} events`;
    return [
      {
        measure: `${label}, against zcat | grep -i`,
        value: ms.whole / ms.grep,
        unit: "×",
        mark: { atMost: 2 },
        detail: `${rounded(ms.whole)} ms against ${rounded(ms.grep)} ms; ${rounded(sessions)} sessions`,
      },
      {
        measure: `${label}, a common word's first page, likewise`,
        value: ms.firstPage / ms.grep,
        unit: "×",
        mark: { atMost: 1 / 20 },
        detail: `${rounded(ms.firstPage)} ms`,
      },
      {
        measure: `${label}, peak memory`,
        value: Math.max(...costs.map(({ peakMegabytes }) => peakMegabytes)),
        unit: " MB",
        mark: { atMost: 256 },
      },
      {
        measure: `${label}, computed cost without Glacier's retrieval`,
        value: dollars * 100,
        unit: " cents",
        detail: `${dynamodbCalls} calls to DynamoDB, ${s3Gets} gets and ${s3Puts} listings of S3`,
      },
    ];
  });

export const searchWork: Record<string, IsolatedWork> = {
  search: (rig, { events }) => findRareWord(rig.coldFunction().api, Number(events)),
};
