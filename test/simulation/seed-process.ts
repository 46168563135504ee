import { type ChildProcess, fork } from "node:child_process";
import { sabotages, simulate } from "./simulate.ts";

interface Order {
  seed: number;
  without?: string;
}

type Result = Partial<Awaited<ReturnType<typeof simulate>>> & { violations: string[] };

/**
 * Each collection of the young generation copies the whole world of the seed under way, so a large one
 * is cheaper. Other jobs have the other cores.
 */
const engineFlags = [
  "--min-semi-space-size=128",
  "--max-semi-space-size=128",
  "--initial-old-space-size=256",
  "--single-threaded-gc",
];

/** Runs seeds in a process of its own, so that one which crashes or never ends is just one that failed. */
export class SeedProcess {
  #child: ChildProcess | undefined;

  /** With `args`, `program` calls `serveSeeds`. */
  constructor(
    private readonly program: string,
    private readonly args: string[],
    private readonly seedMsMax = 120_000,
  ) {}

  run(order: Order): Promise<Result> {
    this.#child ??= fork(this.program, this.args, { execArgv: [...process.execArgv, ...engineFlags] });
    const child = this.#child;
    return new Promise((resolve) => {
      let cause: string | undefined;
      const watchdog = setTimeout(() => {
        cause = `it did not end within ${this.seedMsMax} ms`;
        child.off("message", settle).kill("SIGKILL");
      }, this.seedMsMax);
      const settle = (result: Result) => {
        clearTimeout(watchdog);
        child.off("message", settle).off("exit", exited);
        resolve(result);
      };
      const exited = (code: number | null, signal: string | null) => {
        this.#child = undefined;
        settle({ violations: [cause ?? `its process ended with ${signal ?? `status ${code}`}`] });
      };
      // A send fails only when the process has ended, which `exited` reports.
      child
        .on("message", settle)
        .on("exit", exited)
        .send(order, () => {});
    });
  }

  end() {
    this.#child?.disconnect();
  }
}

export function serveSeeds() {
  process.on("message", async ({ seed, without }: Order) => {
    const result = await simulate(seed, sabotages[without]);
    // A rejection that nothing handled ends the process here, while this seed is still the one to blame.
    await new Promise(setImmediate);
    if (process.connected) process.send(result);
  });
}
