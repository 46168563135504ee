/**
 * Records what a release's `import` makes of each case: `tsx test/capture/record-import.ts ITS_TRAJECTORY_JS`.
 * It writes fixtures/imported-by-VERSION.json, with the stored events of each session.
 */
import { execFileSync, spawnSync } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { spawnServer } from "../support/command.ts";
import { removeFolder, temporaryFolder } from "../support/server.ts";
import { cases } from "./cases.ts";
import { jsonl } from "./logs.ts";

const [released] = process.argv.slice(2);
const data = await temporaryFolder();
const server = await spawnServer({ data });
const recorded = {};
for (const [index, { files, reports }] of Object.values(cases).entries()) {
  const folder = join(data, `case-${index}`);
  for (const [name, rows] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), jsonl(rows));
  }
  // Its status is ignored, since a release may report damage where there is none.
  spawnSync(process.execPath, [released, "import", folder, "--url", server.url]);
  for (const sessionId of Object.keys(reports)) {
    const { events } = await (await fetch(`${server.url}/v1/sessions/${sessionId}/events?limit=1000`)).json();
    recorded[sessionId] = events.map(({ id, type, timestamp, data }) =>
      JSON.stringify({ id, type, timestamp, data }),
    );
  }
}
await server.stop();
await removeFolder(data);
const version = execFileSync(process.execPath, [released, "--version"], { encoding: "utf8" }).trim();
const sessions = Object.entries(recorded).map(([id, events]) => `"${id}": [\n${events.join(",\n")}\n]`);
await writeFile(
  join(import.meta.dirname, `fixtures/imported-by-${version}.json`),
  `{\n${sessions.join(",\n")}\n}\n`,
);
