import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** Runs a user's program on the built package. It finds `client` ready, and `input` as given. */
export function spawnProgram(source, input) {
  const opening = `
    import { DSHClient } from "dsh-trajectory";
    const input = ${JSON.stringify(input)};
    const client = new DSHClient({ baseUrl: input.url, apiKey: input.key ?? "" });`;
  const child = spawn(process.execPath, ["--input-type=module", "--eval", opening + source], {
    cwd: join(import.meta.dirname, "../.."),
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const finished = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await finished;
  });
  return { child, output, finished };
}
