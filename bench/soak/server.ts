import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";

/** `trajectory serve --auth` as a process of its own, which can be killed and started again on the same port. */
export class KillableServer {
  url = "";
  #child: ChildProcess | undefined;

  constructor(private readonly data: string) {}

  async start(): Promise<void> {
    const args = [
      "dist/cli/trajectory.js",
      "serve",
      "--auth",
      "--data",
      this.data,
      "--port",
      this.url ? new URL(this.url).port : "0",
    ];
    const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
    this.#child = child;
    const [greeting] = await Promise.race([once(child.stdout, "data"), once(child, "exit")]);
    const url = /listening on (\S+)/.exec(String(greeting))?.[1];
    if (!url) throw new Error("The server did not start.");
    this.url = url;
  }

  async kill(): Promise<void> {
    const child = this.#child;
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  get residentMegabytes(): number {
    return (
      (Number(execFileSync("ps", ["-o", "rss=", "-p", String(this.#child?.pid)]).toString()) * 1024) / 1e6
    );
  }
}
