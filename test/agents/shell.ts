import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { shellWord } from "@trajectory/core";

/** One bash that takes command after command, so that its folder, variables and jobs last, as in a terminal. */
export function openShell(cwd: string, env: Record<string, string>) {
  const outputs = mkdtempSync(join(tmpdir(), "printed-"));
  const bash = spawn("bash", { cwd, env, stdio: ["pipe", "pipe", "inherit"] });
  // With job control, as in a terminal, `kill %1` ends all of a job, and not only its first process.
  bash.stdin.write("set -m\n");
  const exited = once(bash, "exit");
  const statuses = createInterface(bash.stdout)[Symbol.asyncIterator]();
  let count = 0;
  let status = 0;
  return {
    /** Each command prints into a file of its own, so `printed` goes on growing for one that ends in `&`. */
    async run(command: string) {
      const file = join(outputs, String(++count));
      // The subshell gives `$?` back the status of the command before.
      bash.stdin.write(`(exit ${status}); eval ${shellWord(command)} </dev/null >${file} 2>&1; echo $?\n`);
      status = Number((await statuses.next()).value);
      return { status, printed: () => readFileSync(file, "utf8") };
    },

    /** Ends the shell's jobs, and then the shell. */
    async close() {
      bash.stdin.end("kill -- $(jobs -p | sed s/^/-/) 2>/dev/null; wait\n");
      await exited;
    },
  };
}
