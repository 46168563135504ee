/** Other people's recorded sessions, which are read where they lie and are not part of this repository. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCommand } from "../support/command.ts";
import { expectStory } from "./story-check.ts";
import { useViewer } from "./visit.ts";

const samples = process.env.TRAJECTORY_SAMPLES ?? join(import.meta.dirname, "../../../shared/samples");
const absent = !existsSync(samples);
if (absent)
  process.stderr.write(`\nTHE RECORDED SAMPLES WERE NOT OPENED IN THE VIEWER: there is no ${samples}.\n\n`);

const viewer = useViewer();

test.skipIf(absent).each(["claude-code", "codex", "dsh", "atif", "otlp"])(
  "each %s sample opens as its story",
  async (agent) => {
    const { url, data } = viewer.server;
    const imported = await runCommand(["import", join(samples, agent), "--json"], {
      env: { HOME: data, TRAJECTORY_URL: url },
    });
    expect(imported.code, imported.stderr).toBe(0);
    const ids = new Set<string>(JSON.parse(imported.stdout).flatMap(({ sessionId }) => sessionId ?? []));
    expect(ids.size).toBeGreaterThan(3);
    const page = await viewer.visit("/nowhere");
    for (const id of ids) await expectStory(page, url, id);
  },
);
