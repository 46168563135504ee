import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { buildSync } from "esbuild";
import type { Reading } from "./memory.ts";

/** `trajectory serve --auth` as a process of its own, which can be killed and started again on the same port. */
export class KillableServer {
  url = "";
  #child: ChildProcess | undefined;
  readonly #probe: string;

  constructor(private readonly data: string) {
    this.#probe = join(data, "probe.cjs");
    buildSync({ entryPoints: ["bench/soak/probe.ts"], outfile: this.#probe, format: "cjs" });
  }

  async start(): Promise<void> {
    const args = ["serve", "--auth", "--data", this.data, "--port", this.url ? new URL(this.url).port : "0"];
    const child = fork("dist/cli/trajectory.js", args, {
      execArgv: ["--expose-gc", "--require", this.#probe],
      stdio: ["ignore", "pipe", "inherit", "ipc"],
    });
    this.#child = child;
    const [greeting] = await Promise.race([once(child.stdout as Readable, "data"), once(child, "exit")]);
    const url = /listening on (\S+)/.exec(String(greeting))?.[1];
    if (!url) throw new Error("The server did not start.");
    this.url = url;
  }

  async kill(): Promise<void> {
    const child = this.#child;
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  async readMemory(): Promise<Reading> {
    if (!this.#child?.connected) throw new Error("The server ended by itself.");
    this.#child.send("read");
    const [reading] = await once(this.#child, "message", { signal: AbortSignal.timeout(30_000) });
    return reading as Reading;
  }
}
