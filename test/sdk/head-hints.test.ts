import { appendFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { DSHClient } from "@trajectory/sdk";
import { expect, onTestFinished, test } from "vitest";
import { claudeRows, jsonl } from "../capture/logs.ts";
import { spawnCommand } from "../support/command.ts";
import { hintsOf, threeInstances } from "./instances.ts";

const event = { type: "custom" };

test.each([
  ["session.append", (client) => () => client.session("s").append(event)],
  [
    "the recorder",
    (client) => {
      const recorder = client.recorder("s");
      return () => recorder.record(event) && recorder.flush();
    },
  ],
])("%s makes at most 1.1 puts an append over three instances in turn", async (_name, writer) => {
  const { url, key, counts, requests } = await threeInstances();
  const append = writer(new DSHClient({ baseUrl: url, apiKey: key }));
  for (let n = 0; n < 20; n++) await append();
  expect(hintsOf(requests)).toEqual([0, ...Array.from({ length: 19 }, (_, n) => n + 2)]);
  expect(counts.puts / counts.appends).toBeLessThanOrEqual(1.1);
});

test("so does watch", async () => {
  const { url, key, counts, requests, folder } = await threeInstances();
  const [home, app] = [join(folder, "home"), join(folder, "app")];
  const projects = join(home, "claude/projects/app");
  for (const path of [app, projects]) await mkdir(path, { recursive: true });
  const homes = {
    HOME: home,
    CLAUDE_CONFIG_DIR: `${home}/claude`,
    CODEX_HOME: `${home}/codex`,
    DSH_HOME: `${home}/dsh`,
  };
  const env = {
    ...homes,
    XDG_STATE_HOME: home,
    XDG_CONFIG_HOME: home,
    TRAJECTORY_URL: url,
    TRAJECTORY_KEY: key,
  };
  const watcher = spawnCommand(["watch", "--include", app], { env });
  onTestFinished(async () => {
    watcher.child.kill();
    await watcher.finished;
  });
  const { user } = claudeRows("watched", app);
  for (let n = 1; n <= 7; n++) {
    await appendFile(join(projects, "watched.jsonl"), jsonl([user(`prompt ${n}`)]));
    await expect.poll(() => watcher.output.stdout.match(/added/g)).toHaveLength(n);
  }
  expect(hintsOf(requests).slice(1)).not.toContain(0);
  expect(counts.puts / counts.appends).toBeLessThanOrEqual(1.1);
});
