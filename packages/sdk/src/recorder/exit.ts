/** Delivery when the process ends. Signals are left to the program, since a handler would change how it dies. */
import { spawnSync } from "node:child_process";
import { basename } from "node:path";
import { limits } from "@trajectory/core";
import { sdkLimits } from "../limits.ts";
import { sessionPath } from "../paths.ts";
import type { Transport } from "../transport.ts";
import { timerMs } from "../waiting.ts";
import type { Backlog } from "./backlog.ts";

export interface ExitHandler {
  /** The program has run out of work, and can still wait. */
  beforeExit(): void;
  /** `process.exit()` or an uncaught error: only synchronous work will run. */
  exit(): void;
}

const handlers = new Set<ExitHandler>();
let listening = false;

export function watchExit(handler: ExitHandler): void {
  handlers.add(handler);
  if (listening) return;
  listening = true;
  for (const moment of ["beforeExit", "exit"] as const) {
    process.on(moment, () => {
      for (const each of handlers) each[moment]();
    });
  }
}

export function unwatchExit(handler: ExitHandler): void {
  handlers.delete(handler);
}

// Source text, because a program that bundles the SDK has no file of ours to run. It prints a dot for each
// chunk stored whole, and goes past a refused event without a dot, so that its chunk counts as undelivered.
const courier = `
const { headers, requests } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
(async () => {
  let whole = true;
  for (const { url, lines } of requests) {
    const fits = Buffer.byteLength(lines.join()) < ${limits.requestWireBytesMax};
    for (const left = fits ? [lines] : lines.map((line) => [line]); left.length > 0; ) {
      const batch = left.shift();
      if (batch.length === 0) continue;
      const response = await fetch(url, { method: "POST", headers, body: batch.join("\\n"), redirect: "error" });
      const { index } = await response.json();
      if (response.ok) continue;
      if (!(index in batch)) return;
      whole = false;
      left.unshift(batch.toSpliced(index, 1));
    }
    if (whole) require("node:fs").writeSync(1, ".");
  }
})();`;

/** Sends the front of a backlog from a child process, while this one waits. */
export function deliverNow(transport: Transport, backlog: Backlog, seconds: number): void {
  // In a packaged program `execPath` is the program itself.
  if (seconds <= 0 || !/^node/i.test(basename(process.execPath))) return;
  const headers = { ...transport.lastCredential(), "content-type": "application/x-ndjson" };
  const chunks = backlog.chunks.slice(0, sdkLimits.exitChunksMax);
  const requests = chunks.map((chunk) => {
    const content = chunk.read();
    if (!content) return { lines: [] };
    const { sessionId, ...placement } = content.destination;
    return { url: transport.url(sessionPath(sessionId, "/events"), placement), lines: content.lines };
  });
  const { stdout } = spawnSync(process.execPath, ["--eval", courier], {
    input: JSON.stringify({ headers, requests }),
    // A preloaded module could be the very program that is ending.
    env: { ...process.env, NODE_OPTIONS: "" },
    timeout: timerMs(seconds),
    encoding: "utf8",
    windowsHide: true,
  });
  for (const chunk of chunks.slice(0, stdout?.length ?? 0)) {
    chunk.remove();
    backlog.shift();
  }
}
