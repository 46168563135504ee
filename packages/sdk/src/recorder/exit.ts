/** Delivery when the process ends. Signals are left to the program, since a handler would change how it dies. */
import { spawnSync } from "node:child_process";
import { basename } from "node:path";
import { limits } from "@trajectory/core";
import { eventIdOf } from "../batches.ts";
import { sessionPath } from "../paths.ts";
import type { Transport } from "../transport.ts";
import { timerMs } from "../waiting.ts";
import type { Backlog } from "./backlog.ts";
import { lastTryDelayMs } from "./sender.ts";

/** What a recorder still has to send. */
export interface Unsent {
  transport: Transport;
  backlog: Backlog;
  /** How long to go on trying. */
  seconds: number;
  /** The time before which the server asked not to be called. */
  quietUntil: number;
}

export interface ExitHandler {
  /** The program has run out of work, and can still wait. */
  beforeExit(): void;
  /** Asked after `process.exit()` or an uncaught error, when only synchronous work will run. */
  unsent(): Unsent;
  /** The last attempt is over. `fault` is what kept it from being made, if anything did. */
  afterExitDelivery(fault?: unknown): void;
}

/** How many chunks of one recorder a process that is ending reads into memory to send. */
const chunksMax = 64;
/** The time that Node is given to start the child process, on top of the time for sending. */
const startSeconds = 2;

const handlers = new Set<ExitHandler>();
let listening = false;

export function watchExit(handler: ExitHandler): void {
  handlers.add(handler);
  if (listening) return;
  listening = true;
  process.on("beforeExit", () => {
    for (const each of handlers) each.beforeExit();
  });
  process.on("exit", () => deliverAtExit([...handlers]));
}

export function unwatchExit(handler: ExitHandler): void {
  handlers.delete(handler);
}

/**
 * The program of the child process. It is source text, because a program that bundles the SDK has no file of ours
 * to run. It sends each recorder's chunks in order, all recorders at once, and retries as `Sender` does. For each
 * chunk that the server acknowledges whole it prints the recorder's number. It goes on past a refused event but
 * prints no more for that recorder, so that the chunk counts as undelivered.
 */
const childProgram = `
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");

async function send({ headers, waitMs, lastTryMs, quietMs, chunks }, number) {
  const signal = AbortSignal.timeout(waitMs);
  const lastTryAt = Date.now() + lastTryMs;
  const pause = (ms) => sleep(Date.now() < lastTryAt ? Math.min(ms, lastTryAt - Date.now() + 5) : ms, 0, { signal });
  let [whole, failures, seenSeq] = [true, 0];
  await pause(quietMs);
  for (const { url, events } of chunks) {
    const fits = Buffer.byteLength(events.map(({ line }) => line).join()) < ${limits.requestWireBytesMax};
    for (const left = fits ? [events] : events.map((event) => [event]); left.length > 0; ) {
      const [batch] = left;
      if (batch.length === 0) { left.shift(); continue; }
      const target = new URL(url);
      if (seenSeq) target.searchParams.set("seenSeq", seenSeq);
      const body = batch.map(({ line }) => line).join("\\n");
      const response = await fetch(target, { method: "POST", headers, body, redirect: "manual", signal }).catch(() => {});
      const answer = await response?.json().catch(() => {});
      const receipts = response?.ok && Array.isArray(answer?.events) ? answer.events : [];
      const stored = new Set(receipts.filter((receipt) => Number.isInteger(receipt?.seq)).map(({ id }) => id));
      const { status = 503 } = response ?? {};
      if (batch.every(({ id }) => stored.has(id))) {
        [failures, seenSeq] = [0, answer.head?.seq];
        left.shift();
      } else if (status < 300 || status === 408 || status === 429 || status >= 500) {
        const asked = response?.headers.get("retry-after");
        const askedMs = Math.min(Math.max(asked * 1000 || Date.parse(asked) - Date.now() || 0, 0), waitMs);
        await pause(askedMs + Math.min(100 * 2 ** failures++, 1000) * (1 + Math.random()) / 2);
      } else if (Number.isInteger(answer?.index) && answer.index in batch) {
        whole = false;
        left[0] = batch.toSpliced(answer.index, 1);
      } else return;
    }
    if (whole) fs.writeSync(1, number + " ");
  }
}

Promise.allSettled(JSON.parse(fs.readFileSync(0, "utf8")).map(send)).then(() => process.exit());`;

function childJob({ transport, backlog, seconds, quietUntil }: Unsent): object {
  const chunks = backlog.chunks.slice(0, seconds > 0 ? chunksMax : 0).map((chunk) => {
    const content = chunk.read();
    if (!content) return { events: [] };
    const { sessionId, ...placement } = content.destination;
    const query = { ...placement, seenSeq: transport.headHints.get(sessionId) };
    return {
      url: transport.url(sessionPath(sessionId, "/events"), query),
      events: content.lines.map((line) => ({ id: eventIdOf(line), line })),
    };
  });
  return {
    headers: { ...transport.lastCredential(), "content-type": "application/x-ndjson" },
    waitMs: timerMs(seconds),
    lastTryMs: lastTryDelayMs(seconds),
    quietMs: Math.max(0, quietUntil - Date.now()),
    chunks,
  };
}

/** Sends the recorders' backlogs from one child process, while this one waits. */
function deliverAtExit(ending: ExitHandler[]): void {
  const faults = new Map<ExitHandler, unknown>();
  const guarded = <T>(handler: ExitHandler, work: () => T): T[] => {
    try {
      return [work()];
    } catch (error) {
      faults.set(handler, error);
      return [];
    }
  };
  const sending = ending.flatMap((handler) =>
    guarded(handler, () => {
      const unsent = handler.unsent();
      return { handler, ...unsent, job: childJob(unsent) };
    }),
  );
  const seconds = Math.max(0, ...sending.map((each) => each.seconds));
  const printed =
    seconds > 0
      ? runChild(
          sending.map(({ job }) => job),
          seconds,
        )
      : [];
  for (const { handler, backlog } of printed.flatMap((number) => sending[number] ?? [])) {
    const [chunk] = backlog.chunks;
    backlog.shift();
    guarded(handler, () => chunk?.remove());
  }
  for (const handler of ending) handler.afterExitDelivery(faults.get(handler));
}

/** Returns the numbers that the child printed. */
function runChild(jobs: object[], seconds: number): number[] {
  // In a packaged program `execPath` is the program itself, which cannot run the source text.
  if (!/^node/i.test(basename(process.execPath))) return [];
  const { stdout } = spawnSync(process.execPath, ["--eval", childProgram], {
    input: JSON.stringify(jobs),
    // A module that NODE_OPTIONS preloads could be the very program that is ending.
    env: { ...process.env, NODE_OPTIONS: "" },
    timeout: timerMs(seconds + startSeconds),
    encoding: "utf8",
    windowsHide: true,
  });
  return (stdout?.match(/\d+(?= )/g) ?? []).map(Number);
}
