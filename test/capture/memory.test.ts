import { randomBytes } from "node:crypto";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scriptedServer } from "../sdk/scripted-server.ts";
import { runCommand } from "../support/command.ts";
import { removeFolder, temporaryFolder } from "../support/server.ts";
import { claudeRows, jsonl } from "./logs.ts";

/** Sampled, because on Linux the system's own peak starts at the size of the parent process. */
const peakPrinter = `
  let peak = 0;
  setInterval(() => { peak = Math.max(peak, process.memoryUsage.rss()); }, 10).unref();
  process.on("exit", () => console.error(peak));`;

test("a transcript whose lines are 10 MB long imports in under 256 MB of memory", async () => {
  const folder = await temporaryFolder();
  onTestFinished(() => removeFolder(folder));
  const path = join(folder, "large.jsonl");
  const { result } = claudeRows("large");
  const output = randomBytes(500).toString("hex").repeat(5000);
  for (let call = 0; call < 12; call++) {
    await appendFile(path, jsonl([result(`c${call}`, output, false, { toolUseResult: output })]));
  }
  const server = await scriptedServer(({ body }) => {
    const events = body
      .trim()
      .split("\n")
      .map((line, index) => ({ id: JSON.parse(line).id, seq: index + 1, duplicate: false }));
    return { body: { events, head: { seq: events.length, hash: "0".repeat(64) } } };
  });
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(peakPrinter)}` };
  const { code, stderr } = await runCommand(["import", path, "--url", server.url], { env });
  expect(code).toBe(0);
  expect(server.requests.reduce((sum, { body }) => sum + body.length, 0)).toBeGreaterThan(12 * output.length);
  expect(Number.parseInt(stderr, 10)).toBeLessThan(256e6);
});
